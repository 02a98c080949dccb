//! A drawing, and a pair of axes within it.
//!
//! Not plotters 0.3: it writes neither tooltips nor names for screen readers, of which the example's
//! report has 33 and 6.

use margrave::internal::{printable, rounded};
use maud::{Markup, PreEscaped, html};

use super::markup::short;

pub(super) const BLUE: &str = "#1f5fa8";
pub(super) const ORANGE: &str = "#d9730d";
pub(super) const GREY: &str = "#8794a1";
const PALETTE: [&str; 10] = [
    BLUE, ORANGE, "#2e8b57", "#b5326b", "#7a5bc7", "#8a5a2b", "#17a2b8", "#9a9a12", "#d23b3b",
    "#55616e",
];

pub(super) type Point = (f64, f64);

pub(super) fn colour(class: usize) -> &'static str {
    PALETTE[class % PALETTE.len()]
}

/// On the generous side, since the font is the reader's.
fn width(text: &str) -> f64 {
    let of_letter = |letter: char| match letter {
        'm' | 'w' | 'M' | 'W' | '%' | '@' | '\u{2000}'.. => 12.0,
        _ if letter.is_uppercase() || "<>=+&#".contains(letter) => 9.5,
        _ => 7.5,
    };
    text.chars().map(of_letter).sum()
}

/// The room that the longest of some labels takes.
pub(super) fn room_for(labels: &[String]) -> f64 {
    labels.iter().map(|label| width(&short(label))).fold(0.0, f64::max)
}

/// Each `style` is CSS.
#[derive(Default)]
pub(super) struct Drawing(String);

/// A tenth of a pixel is as fine as anyone sees.
fn px(value: f64) -> f64 {
    (10.0 * value).round() / 10.0
}

fn given(style: &str) -> Option<&str> {
    (!style.is_empty()).then_some(style)
}

impl Drawing {
    fn add(&mut self, element: Markup) {
        self.0 += &element.0;
    }

    /// Draws a group, with a tip that shows when the pointer rests on it.
    pub fn tipped(&mut self, tip: &str, draw: impl FnOnce(&mut Self)) {
        let mut group = Self::default();
        draw(&mut group);
        self.add(html! { g { title { (printable(tip)) } (PreEscaped(group.0)) } });
    }

    pub fn text(&mut self, (x, y): Point, anchor: &str, style: &str, text: &str) {
        self.add(html! {
            text x=(px(x)) y=(px(y)) dy=".35em" text-anchor=(anchor) style=[given(style)] { (printable(text)) }
        });
    }

    /// Running upwards.
    pub fn turned_text(&mut self, (x, y): Point, anchor: &str, style: &str, text: &str) {
        let mut turned = Self::default();
        turned.text((x, y), anchor, style, text);
        self.add(html! { g transform={ "rotate(-90 " (px(x)) " " (px(y)) ")" } { (PreEscaped(turned.0)) } });
    }

    pub fn line(&mut self, points: &[Point], colour: &str, style: &str) {
        self.lines(&[points], colour, style);
    }

    pub fn lines(&mut self, lines: &[impl AsRef<[Point]>], colour: &str, style: &str) {
        let path = |line: &[Point]| {
            String::from_iter(line.iter().map(|&(x, y)| format!(" {} {}", px(x), px(y))))
        };
        let path = String::from_iter(lines.iter().map(|line| format!("M{}", path(line.as_ref()))));
        self.add(html! { path d=(path) fill="none" stroke=(colour) style=[given(style)] {} });
    }

    pub fn dot(&mut self, (x, y): Point, radius: f64, colour: &str, style: &str) {
        self.add(
            html! { circle cx=(px(x)) cy=(px(y)) r=(radius) fill=(colour) style=[given(style)] {} },
        );
    }

    pub fn rectangle(&mut self, (x, y): Point, (width, height): Point, colour: &str, style: &str) {
        self.add(html! {
            rect x=(px(x)) y=(px(y)) width=(px(width)) height=(px(height)) fill=(colour) style=[given(style)] {}
        });
    }

    pub fn finish(self, (width, height): Point, title: &str) -> Markup {
        let (width, height) = (width.round(), height.round());
        html! {
            svg role="img" aria-label=(printable(title)) width=(width) height=(height) viewBox={ "0 0 " (width) " " (height) } {
                (PreEscaped(self.0))
            }
        }
    }
}

/// Maps values to positions.
#[derive(Clone, Copy)]
pub(super) struct Scale {
    pub values: Point,
    pub positions: Point,
}

impl Scale {
    /// Covers the values, with a little room at both ends.
    pub fn covering(values: impl Iterator<Item = f64>, positions: Point) -> Self {
        let (low, high) =
            values.fold((f64::MAX, f64::MIN), |(a, b), value| (a.min(value), b.max(value)));
        let room = if high > low { 0.04 * (high - low) } else { 0.5 * low.abs().max(0.02) };
        Self { values: (low - room, high + room), positions }
    }

    pub fn at(self, value: f64) -> f64 {
        let share = (value - self.values.0) / (self.values.1 - self.values.0);
        self.positions.0 + share * (self.positions.1 - self.positions.0)
    }

    pub fn holds(self, value: f64) -> bool {
        (self.values.0..=self.values.1).contains(&value)
    }

    /// About five round values.
    pub fn ticks(self) -> impl Iterator<Item = f64> {
        let rough = (self.values.1 - self.values.0) / 6.0;
        let unit = 10f64.powf(rough.log10().floor());
        let step = [1.0, 2.0, 5.0]
            .into_iter()
            .map(|n| n * unit)
            .find(|&step| step >= rough)
            .unwrap_or(10.0 * unit);
        let first = (self.values.0 / step).ceil();
        (0..8)
            .map(move |at| (first + f64::from(at)) * step + 0.0)
            .filter(move |&tick| self.holds(tick))
    }
}

/// A drawing with two axes.
pub(super) struct Plot {
    pub drawing: Drawing,
    pub x: Scale,
    pub y: Scale,
}

impl Plot {
    const LEFT: f64 = 78.0;
    const TOP: f64 = 10.0;

    pub fn new(size: Point, x: impl Iterator<Item = f64>, y: impl Iterator<Item = f64>) -> Self {
        let x = Scale::covering(x, (Self::LEFT, Self::LEFT + size.0));
        Self {
            drawing: Drawing::default(),
            x,
            y: Scale::covering(y, (Self::TOP + size.1, Self::TOP)),
        }
    }

    pub fn at(&self, (x, y): Point) -> Point {
        (self.x.at(x), self.y.at(y))
    }

    pub fn line(&mut self, points: &[Point], colour: &str, style: &str) {
        let points: Vec<Point> = points.iter().map(|&point| self.at(point)).collect();
        self.drawing.line(&points, colour, style);
    }

    /// `legend` is each entry's colour and text.
    pub fn finish(
        self,
        [x_title, y_title]: [&str; 2],
        legend: &[(&str, String)],
        title: &str,
    ) -> Markup {
        let Self { mut drawing, x, y } = self;
        let ((left, right), (bottom, top)) = (x.positions, y.positions);
        drawing.rectangle(
            (left, top),
            (right - left, bottom - top),
            "none",
            &format!("stroke:{GREY}"),
        );
        for tick in x.ticks() {
            drawing.line(&[(x.at(tick), bottom), (x.at(tick), bottom + 4.0)], GREY, "");
            drawing.text((x.at(tick), bottom + 14.0), "middle", "", &rounded(tick, 8));
        }
        for tick in y.ticks() {
            drawing.line(&[(left - 4.0, y.at(tick)), (left, y.at(tick))], GREY, "");
            drawing.text((left - 7.0, y.at(tick)), "end", "", &rounded(tick, 8));
        }
        drawing.text((left.midpoint(right), bottom + 34.0), "middle", "", &short(x_title));
        drawing.turned_text((9.0, top.midpoint(bottom)), "middle", "", &short(y_title));
        for (row, (colour, text)) in (0..).map(f64::from).zip(legend) {
            drawing.dot((right + 18.0, top + 8.0 + 18.0 * row), 5.0, colour, "");
            drawing.text((right + 29.0, top + 8.0 + 18.0 * row), "start", "", text);
        }
        let longest = legend.iter().map(|entry| 20.0 + width(&entry.1)).fold(0.0, f64::max);
        let height = (bottom + 46.0).max(top + 18.0 * legend.len() as f64);
        drawing.finish((right + 14.0 + longest, height), title)
    }
}
