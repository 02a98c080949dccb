//! Which feature an error bar is named after.

use std::collections::HashMap;

/// What a name says of being an error bar, such as the `err` of `gerr` or `psfMagErr_g`.
const MARKS: [&str; 12] = [
    "errors",
    "error",
    "err",
    "uncertainty",
    "unc",
    "sigma",
    "sig",
    "stddev",
    "stdev",
    "std",
    "sd",
    "delta",
];
/// What tells an upper bar from a lower one, at the end of a name.
const SIDES: [&str; 13] =
    ["", "1", "2", "hi", "lo", "high", "low", "upper", "lower", "plus", "minus", "max", "min"];
/// No feature's name has more words.
const LONGEST: usize = 16;

/// For each error bar, the position of the one feature that it is named after.
pub(super) fn namesakes(features: &[&str], errors: &[&str]) -> Vec<Option<usize>> {
    let [own, bars] =
        [features, errors].map(|all| Vec::from_iter(all.iter().map(|name| words(name))));
    let [joined, joined_bars] =
        [&own, &bars].map(|all| Vec::from_iter(all.iter().map(|own| own.concat())));
    let whole = places(joined.iter().map(String::as_str));
    // A first word that all features have does not count.
    let shared = usize::from(own.iter().all(|words| words.len() > 1 && words[0] == own[0][0]));
    let by_words = places(own.iter().map(|words| &words[shared..]));
    let found = |(words, name): (&Vec<String>, &String)| {
        unmarked(name, &whole).or_else(|| longest_part(words, &by_words))
    };
    let found = Vec::from_iter(bars.iter().zip(&joined_bars).map(found));
    if errors.len() < 2 || found.iter().all(Option::is_some) {
        return found;
    }
    // In any language, what the names do not have in common may be the features'.
    let by_stem = |known: &HashMap<&str, Option<usize>>| {
        let each = stems(&joined_bars).into_iter().map(|stem| known.get(stem).copied().flatten());
        Some(Vec::from_iter(each)).filter(|all| all.iter().all(Option::is_some))
    };
    by_stem(&whole).or_else(|| by_stem(&places(stems(&joined).into_iter()))).unwrap_or(found)
}

fn words(name: &str) -> Vec<String> {
    let words = name.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    words.map(str::to_lowercase).collect()
}

/// The position of each key, unless several have the same.
fn places<K: Eq + std::hash::Hash>(keys: impl Iterator<Item = K>) -> HashMap<K, Option<usize>> {
    let mut places = HashMap::new();
    for (at, key) in keys.enumerate() {
        places.entry(key).and_modify(|place| *place = None).or_insert(Some(at));
    }
    places
}

/// The feature whose name is left without the mark of an error bar.
fn unmarked(name: &str, features: &HashMap<&str, Option<usize>>) -> Option<usize> {
    let without_mark = |name: &str| {
        let marks = MARKS.iter().flat_map(|mark| name.match_indices(mark));
        let mut rests = marks.map(|(at, mark)| [&name[..at], &name[at + mark.len()..]].concat());
        rests.find_map(|rest| features.get(&*rest).copied())
    };
    SIDES.iter().filter_map(|side| name.strip_suffix(side)).find_map(without_mark)?
}

/// The one feature with the longest name that is part of an error's, as `f_depth` is of `depth_err`.
fn longest_part(words: &[String], features: &HashMap<&[String], Option<usize>>) -> Option<usize> {
    let of_length = |length: usize| {
        Vec::from_iter(words.windows(length).filter_map(|part| features.get(part).copied()))
    };
    let found = (1..=LONGEST).rev().map(of_length).find(|found| !found.is_empty())?;
    found[0].filter(|_| found.len() == 1)
}

/// Each name without the start and the end that all of them have.
fn stems(names: &[String]) -> Vec<&str> {
    let mut stems = Vec::from_iter(names.iter().map(String::as_str));
    while let Some(first) = stems.first().and_then(|stem| stem.chars().next())
        && let Some(rests) = stems.iter().map(|stem| stem.strip_prefix(first)).collect()
    {
        stems = rests;
    }
    while let Some(last) = stems.first().and_then(|stem| stem.chars().next_back())
        && let Some(rests) = stems.iter().map(|stem| stem.strip_suffix(last)).collect()
    {
        stems = rests;
    }
    stems
}

#[cfg(test)]
mod tests {
    use super::namesakes;

    #[test]
    fn a_name_tells_its_feature_however_it_is_joined() {
        let of = |features: &str, errors: &str| {
            namesakes(&Vec::from_iter(features.split(' ')), &Vec::from_iter(errors.split(' ')))
        };
        for (features, errors) in [
            ("u g r", "gerr rerr uerr"),
            ("u g r", "dg dr du"),
            ("u g r", "gFehler rFehler uFehler"),
            ("umag gmag rmag", "e_gmag rmagErr1 sigumag"),
            ("psfMag_u psfMag_g psfMag_r z", "psfMagErr_g psfMagErr_r psfMagErr_u"),
            ("x1 x2 x3", "e2 e3 e1"),
        ] {
            assert_eq!(of(features, errors), [Some(1), Some(2), Some(0)], "{errors}");
        }
        assert_eq!(of("u r", "gerr uerr"), [None, Some(0)]);
    }
}
