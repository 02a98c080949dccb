//! Pieces of HTML, and labels that fit in them.

use margrave::internal::printable;
use maud::{Markup, html};

/// A label in a chart is cut to this many characters.
const LONGEST_LABEL: usize = 26;
/// A table can wrap its cells.
const LONGEST_CELL: usize = 120;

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

pub(super) fn section(id: &str, title: &str, note: &str, body: &Markup) -> Markup {
    html! {
        section id=(id) { h2 { (printable(title)) } p.note { (printable(note)) } (body) }
        "\n"
    }
}

pub(super) fn table(head: &[String], rows: &[Vec<String>]) -> Markup {
    let shown = |text: &str| printable(&cut(text, LONGEST_CELL));
    let whole = |text: &str| Some(printable(text)).filter(|whole| *whole != shown(text));
    html! {
        table {
            tr { @for text in head { th title=[whole(text)] { (shown(text)) } } }
            @for row in rows {
                tr { @for text in row { td title=[whole(text)] { (shown(text)) } } }
            }
        }
    }
}
