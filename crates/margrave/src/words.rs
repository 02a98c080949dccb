//! Numbers, lists and users' text, as they appear in messages.

use std::fmt::Display;

/// A number to so many significant digits, with an exponent only if it is very large or small.
pub fn rounded(value: f64, digits: usize) -> String {
    let value: f64 = format!("{value:.*e}", digits - 1).parse().unwrap_or(value);
    let plain = value == 0.0 || (1e-4..1e9).contains(&value.abs());
    if plain { value.to_string() } else { format!("{value:e}") }
}

/// A user's text: in quotes, escaped, and cut if it is long.
pub fn quoted(text: &str) -> String {
    match text.char_indices().nth(60) {
        Some((cut, _)) => format!("{:?}…", &text[..cut]),
        None => format!("{text:?}"),
    }
}

/// Text with its control characters spelled out, so that a name in a file cannot steer a terminal.
pub fn printable(text: &str) -> String {
    let spell = |c: char| if c.is_control() { c.escape_default().to_string() } else { c.into() };
    text.chars().map(spell).collect()
}

/// The first `most` items, separated by commas, and the number of the others.
pub fn abridged(items: impl IntoIterator<Item = impl Display>, most: usize) -> String {
    let mut items = items.into_iter();
    let shown: Vec<String> = items.by_ref().take(most).map(|item| item.to_string()).collect();
    match items.count() {
        0 => shown.join(", "),
        others => format!("{} and {others} more", shown.join(", ")),
    }
}

/// How a front end writes options. The libraries' messages name one as `` `name` `` or
/// `` `name=value` ``, which is also how a Rust program sees it.
#[derive(Clone, Copy, Debug)]
pub struct Spelling {
    /// An option, perhaps with its value; `None` if there is no such option.
    pub option: fn(&str, Option<&str>) -> Option<String>,
    /// What stands between two options.
    pub separator: &'static str,
}

impl Default for Spelling {
    fn default() -> Self {
        Self { option: |_, _| None, separator: ", " }
    }
}

impl Spelling {
    /// One option.
    pub fn of(self, name: &str, value: Option<&str>) -> String {
        (self.option)(name, value).unwrap_or_else(|| match value {
            Some(value) => format!("`{name}={value}`"),
            None => format!("`{name}`"),
        })
    }

    /// The message, with its options in this spelling. A user's [`quoted`] text stays as it is.
    pub fn apply(self, message: &str) -> String {
        let (mut spelled, mut rest, mut is_quoted) = (String::new(), message, false);
        while let Some(letter) = rest.chars().next() {
            let (written, after) = match rest[letter.len_utf8()..].split_once('`') {
                Some((option, after)) if letter == '`' && !is_quoted => {
                    let (name, value) = option.split_once('=').unzip();
                    (self.of(name.unwrap_or(option), value), after)
                }
                _ => {
                    let is_escape =
                        is_quoted && (rest.starts_with("\\\"") || rest.starts_with("\\\\"));
                    let (taken, after) = rest.split_at(letter.len_utf8() + usize::from(is_escape));
                    is_quoted ^= letter == '"';
                    (taken.into(), after)
                }
            };
            spelled += &written;
            rest = after;
        }
        spelled
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn options_are_spelled_and_users_text_is_not() {
        let option = |name: &str, value: Option<&str>| {
            (name == "scale").then(|| format!("<{}>", value.unwrap_or(name)))
        };
        let spelling = Spelling { option, separator: " " };
        let text = quoted("a\"`scale`\\");
        let message = format!("{text}: try `scale=none`, `scale` or `other`, not `");
        assert_eq!(
            spelling.apply(&message),
            format!("{text}: try <none>, <scale> or `other`, not `")
        );
    }
}
