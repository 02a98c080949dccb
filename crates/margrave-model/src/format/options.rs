//! The options that the header has no field for. They are stored by name, so a new one needs no code here.

use std::collections::BTreeMap;

use super::Fault;
use crate::options::{Configurable, ModelOption, OPTIONS, OptionValue};

pub(super) type Options = BTreeMap<String, OptionValue>;

/// The options that differ from the library's defaults, except those that `have_fields`.
pub(super) fn write<L: Configurable>(settings: &L, have_fields: &str) -> Options {
    let (mut own, mut default) = (settings.clone(), L::default());
    let others = OPTIONS.iter().filter(|option| !have_fields.split(' ').any(|n| n == option.name));
    let changed = others.filter_map(|option| {
        let value = own.field(option)?.values().pop()?;
        let usual = default.field(option).and_then(|field| field.values().pop());
        (Some(&value) != usual.as_ref()).then(|| (option.name.into(), value))
    });
    changed.collect()
}

pub(super) fn read<L: Configurable>(stored: &Options, settings: &mut L) -> Result<(), Fault> {
    stored.iter().try_for_each(|(name, value)| {
        let field = ModelOption::named(name).and_then(|option| settings.field(option));
        let unknown = || Fault::Newer(format!("it uses the option {name:?}"));
        field.and_then(|field| field.put(value)).ok_or_else(unknown)
    })
}

#[cfg(test)]
mod tests {
    use margrave::{LinearSvm, Penalty};

    use super::*;

    #[test]
    fn options_without_a_field_survive_and_unknown_ones_are_refused() {
        let settings = LinearSvm::default().penalty(Penalty::L1).c(0.1);
        assert_eq!(write(&settings, "C").len(), 1);
        let json = serde_json::to_string(&write(&settings, "")).unwrap();
        assert_eq!(json, r#"{"C":0.1,"penalty":"l1"}"#);

        let mut restored = LinearSvm::default();
        read(&serde_json::from_str(&json).unwrap(), &mut restored).unwrap();
        assert_eq!(restored, settings);
        for newer in [r#"{"momentum":1}"#, r#"{"penalty":"l0"}"#, r#"{"nu":0.5}"#] {
            let found = read(&serde_json::from_str(newer).unwrap(), &mut restored);
            assert!(matches!(found, Err(Fault::Newer(_))));
        }
    }
}
