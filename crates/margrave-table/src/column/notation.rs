//! The ways in which a number is written.

use unicode_normalization::UnicodeNormalization;

/// What may stand between thousands, whatever the decimal mark.
const GROUPING: [char; 6] = [' ', '\u{a0}', '\u{202f}', '\u{2009}', '\'', '’'];

/// What starts the fraction of a number.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Decimal {
    /// 1.5.
    #[default]
    Point,
    /// 1,5.
    Comma,
}

impl Decimal {
    /// The number, possibly infinite, that a cell spells. True and false are 1 and 0.
    #[inline]
    pub fn number(self, text: &str) -> Option<f64> {
        let parse =
            |text: &str| fast_float2::parse(text).ok().filter(|value: &f64| !value.is_nan());
        let plain = match self {
            Self::Comma if text.contains('.') => return None,
            Self::Comma => parse(&text.replacen(',', ".", 1)),
            Self::Point => parse(text),
        };
        plain.or_else(|| match text.strip_prefix('−') {
            Some(rest) => {
                self.number(rest.strip_prefix(['−', '-']).map_or(rest, |_| "")).map(|value| -value)
            }
            None => ["false", "true"]
                .iter()
                .position(|word| text.eq_ignore_ascii_case(word))
                .map(|at| at as f64),
        })
    }

    /// The number that a cell spells with its thousands set apart, such as 1,105.8 or 1 105,8.
    pub fn grouped(self, text: &str) -> Option<f64> {
        let (mark, other) = if self == Self::Point { ('.', ',') } else { (',', '.') };
        let unsigned = text.strip_prefix(['-', '+', '−']).unwrap_or(text);
        let whole = unsigned.split(mark).next()?;
        let separator = whole.chars().find(|c| !c.is_ascii_digit())?;
        let groups: Vec<&str> = whole.split(separator).collect();
        let ([first, middle @ .., last], true) =
            (&groups[..], separator == other || GROUPING.contains(&separator))
        else {
            return None;
        };
        // In India the groups before the last have two digits.
        let has_length = |length: usize| middle.iter().all(|group| group.len() == length);
        let is_grouped = (1..=3).contains(&first.len())
            && !first.starts_with('0')
            && last.len() == 3
            && (has_length(3) || separator == ',' && has_length(2))
            && groups.iter().all(|group| group.bytes().all(|byte| byte.is_ascii_digit()));
        let sign = &text[..text.len() - unsigned.len()];
        is_grouped
            .then(|| self.number(&[sign, &groups.concat(), &unsigned[whole.len()..]].concat()))?
    }

    /// In any notation.
    pub fn any_number(self, text: &str) -> Option<f64> {
        self.number(text).or_else(|| self.grouped(text)).or_else(|| self.rare(text))
    }

    /// In the wide digits of East Asian text, or with a minus after the fraction, as in ledgers.
    fn rare(self, text: &str) -> Option<f64> {
        let plain = |text: &str| self.number(text).or_else(|| self.grouped(text));
        let is_wide = |c: char| ('＋'..='９').contains(&c);
        match text.strip_suffix('-') {
            Some(size) if size.contains(['.', ',']) && !size.starts_with(['-', '+', '−']) => {
                plain(size).map(|size| -size)
            }
            _ if text.contains(is_wide) && text.chars().all(|c| is_wide(c) || c.is_ascii()) => {
                plain(&String::from_iter(text.nfkc()))
            }
            _ => None,
        }
    }

    /// Whether a cell is a number under either mark.
    pub fn is_number(text: &str) -> bool {
        [Self::Point, Self::Comma].iter().any(|mark| mark.any_number(text).is_some())
    }

    /// The mark that a cell proves. "1,234" proves none, and nor does what may be a version or an
    /// address.
    pub fn shown_by(text: &str) -> Option<Self> {
        match (Self::Point.any_number(text), Self::Comma.any_number(text)) {
            (Some(_), None) if text.contains('.') => Some(Self::Point),
            (None, Some(_)) if text.contains(',') => Some(Self::Comma),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Decimal::{Comma, Point};

    #[test]
    fn wide_digits_and_a_minus_behind() {
        let read =
            ["１９．５", "1,105.5-", "1-", "-1.5-", "２²"].map(|text| Point.any_number(text));
        assert_eq!(read, [Some(19.5), Some(-1105.5), None, None, None]);
    }

    #[test]
    fn groups_are_whole_thousands() {
        for text in ["1,105.8", "1 105.8", "1\u{a0}105.8", "1'105.8"] {
            assert_eq!((Point.grouped(text), Comma.any_number(text)), (Some(1105.8), None));
        }
        assert_eq!(Comma.grouped("−1.234.105,8"), Some(-1_234_105.8));
        assert_eq!(Point.grouped("12,34,567"), Some(1_234_567.0));
        for text in ["1,10", "1105,800", "0,105", "1,105 000", ",105", "1,105.8.1", "1,1e5"] {
            assert_eq!(Point.grouped(text), None, "{text}");
        }
    }
}
