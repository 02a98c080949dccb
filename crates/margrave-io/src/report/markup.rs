//! Pieces of HTML. Every text that enters a page passes through [`escaped`].

use margrave::internal::printable;

/// A label in a chart is cut to this many characters.
const LONGEST_LABEL: usize = 26;
/// A table can wrap its cells.
const LONGEST_CELL: usize = 120;

pub(super) fn escaped(text: &str) -> String {
    html_escape::encode_quoted_attribute(&printable(text)).into_owned()
}

/// Both ends stay, since long names often differ only at one of them.
fn cut(text: &str, most: usize) -> String {
    let letters: Vec<char> = text.chars().collect();
    if letters.len() <= most {
        return text.into();
    }
    let (head, tail) = (&letters[..most / 2], &letters[letters.len() + 1 - most / 2..]);
    head.iter().chain(&['…']).chain(tail).collect()
}

pub(super) fn short(text: &str) -> String {
    cut(text, LONGEST_LABEL)
}

/// Labels whose ends are alike show instead the part where they begin to differ.
pub(super) fn short_and_distinct(labels: &[String]) -> Vec<String> {
    let plain: Vec<String> = labels.iter().map(|label| short(label)).collect();
    let shorten = |(label, shown): (&String, &String)| {
        let alike = labels.iter().zip(&plain).filter(|other| other.0 != label && other.1 == shown);
        let shared =
            |other: &str| other.chars().zip(label.chars()).take_while(|(a, b)| a == b).count();
        let Some(shared) = alike.map(|other| shared(other.0)).max() else { return shown.clone() };
        let part =
            label.chars().skip(shared.saturating_sub(LONGEST_LABEL / 2)).take(LONGEST_LABEL - 2);
        format!("…{}…", part.collect::<String>())
    };
    labels.iter().zip(&plain).map(shorten).collect()
}

/// `body` is markup already.
pub(super) fn section(id: &str, title: &str, note: &str, body: &str) -> String {
    let (title, note) = (escaped(title), escaped(note));
    format!(
        "<section id=\"{id}\">\n<h2>{title}</h2>\n<p class=\"note\">{note}</p>\n{body}\n</section>\n"
    )
}

pub(super) fn table(head: &[String], rows: &[Vec<String>]) -> String {
    let row = |tag: &str, cells: &[String]| {
        let cell = |text: &String| match cut(text, LONGEST_CELL) {
            shown if shown == *text => format!("<{tag}>{}</{tag}>", escaped(text)),
            shown => format!("<{tag} title=\"{}\">{}</{tag}>", escaped(text), escaped(&shown)),
        };
        format!("<tr>{}</tr>\n", cells.iter().map(cell).collect::<String>())
    };
    format!(
        "<table>\n{}{}</table>",
        row("th", head),
        rows.iter().map(|cells| row("td", cells)).collect::<String>()
    )
}
