//! The charts of the sections: a grid of shaded cells, estimates with error bars, and bars.

use maud::Markup;

use super::markup::{short, short_and_distinct};
use super::svg::{BLUE, Drawing, GREY, ORANGE, Scale, room_for};

pub(super) struct Cell {
    pub text: String,
    /// From 0 to 1.
    pub shade: f64,
    pub is_marked: bool,
}

pub(super) struct Side<'a> {
    pub title: &'a str,
    pub labels: &'a [String],
}

pub(super) fn grid(
    rows: Side,
    columns: Side,
    cell: impl Fn(usize, usize) -> Option<Cell>,
    title: &str,
) -> Markup {
    let places = || {
        (0..rows.labels.len())
            .flat_map(|row| (0..columns.labels.len()).map(move |column| (row, column)))
    };
    let cells: Vec<_> =
        places().filter_map(|(row, column)| Some((row, column, cell(row, column)?))).collect();
    let texts: Vec<String> = cells.iter().map(|cell| cell.2.text.clone()).collect();
    let [row_names, column_names] = [rows.labels, columns.labels].map(short_and_distinct);
    let (is_crowded, heads) = (columns.labels.len() > 10, room_for(&column_names));
    let is_turned = heads > if is_crowded { 22.0 } else { 84.0 };
    let least =
        if is_crowded { room_for(&texts).max(24.0) } else { room_for(&texts).max(50.0) + 14.0 };
    let (width, height) = (
        if is_turned { least } else { least.max(heads + 8.0) },
        if is_crowded { 22.0 } else { 32.0 },
    );
    let (left, top) = (34.0 + room_for(&row_names), 30.0 + if is_turned { heads } else { 12.0 });
    let (right, bottom) =
        (left + width * columns.labels.len() as f64, top + height * rows.labels.len() as f64);

    let mut drawing = Drawing::default();
    drawing.text((left.midpoint(right), 9.0), "middle", "font-weight:600", columns.title);
    drawing.turned_text((9.0, top.midpoint(bottom)), "middle", "font-weight:600", rows.title);
    for (at, label) in (0..).map(f64::from).zip(row_names) {
        drawing.text((left - 7.0, top + height * (at + 0.5)), "end", "", &label);
    }
    for (at, label) in (0..).map(f64::from).zip(column_names) {
        match (is_turned, left + width * (at + 0.5)) {
            (true, x) => drawing.turned_text((x, top - 5.0), "start", "", &label),
            (false, x) => drawing.text((x, top - 10.0), "middle", "", &label),
        }
    }
    drawing.rectangle((left, top), (right - left, bottom - top), "#f6f7f9", "");
    for (row, column, Cell { text, shade, is_marked }) in cells {
        let (x, y) = (left + width * column as f64, top + height * row as f64);
        let tip = format!(
            "{} {}, {} {}",
            rows.title, rows.labels[row], columns.title, columns.labels[column]
        );
        let mark =
            if is_marked { format!(";stroke:{ORANGE};stroke-width:3") } else { String::new() };
        let (ink, size) =
            (if shade > 0.6 { ";fill:#fff" } else { "" }, if is_crowded { 10 } else { 12 });
        drawing.tipped(&tip, |cell| {
            let style = format!("fill-opacity:{:.2}{mark}", 0.08 + 0.92 * shade);
            cell.rectangle((x + 1.0, y + 1.0), (width - 2.0, height - 2.0), BLUE, &style);
            cell.text(
                (x + width / 2.0, y + height / 2.0),
                "middle",
                &format!("font-size:{size}px{ink}"),
                &text,
            );
        });
    }
    drawing.finish((right + 4.0, bottom + 4.0), title)
}

pub(super) struct Estimate {
    pub label: String,
    pub value: f64,
    pub standard_error: f64,
    pub is_marked: bool,
}

/// `show` spells a value.
pub(super) fn error_bars(
    estimates: &[Estimate],
    show: impl Fn(f64) -> String,
    title: &str,
) -> Markup {
    const ROW: f64 = 26.0;
    let left = 16.0 + room_for(&Vec::from_iter(estimates.iter().map(|each| each.label.clone())));
    // An error is never negative, but a difference may be.
    let floor = if estimates.iter().any(|each| each.value < 0.0) { f64::MIN } else { 0.0 };
    let ends_of = |each: &Estimate| {
        [(each.value - each.standard_error).max(floor), each.value + each.standard_error]
    };
    let ends = estimates.iter().flat_map(ends_of);
    let (scale, bottom) =
        (Scale::covering(ends, (left, left + 440.0)), ROW * estimates.len() as f64 + 6.0);
    let mut drawing = Drawing::default();
    for tick in scale.ticks() {
        drawing.line(&[(scale.at(tick), 0.0), (scale.at(tick), bottom)], "#e2e6ea", "");
        drawing.text((scale.at(tick), bottom + 12.0), "middle", "", &show(tick));
    }
    for (at, each) in (0..).map(f64::from).zip(estimates) {
        let (y, colour) = (ROW * (at + 0.5) + 3.0, if each.is_marked { ORANGE } else { BLUE });
        let ends = ends_of(each).map(|end| (scale.at(end), y));
        drawing.text((left - 12.0, y), "end", "", &short(&each.label));
        drawing.line(&ends, GREY, "stroke-width:2");
        drawing.dot((scale.at(each.value), y), 5.0, colour, "");
        drawing.text(
            (left + 456.0, y),
            "start",
            "",
            &format!("{} ± {}", show(each.value), show(each.standard_error)),
        );
    }
    drawing.text((left + 220.0, bottom + 32.0), "middle", "", title);
    drawing.finish((left + 620.0, bottom + 44.0), title)
}

/// A bar from 0 for each (label, value).
pub(super) fn bars(values: &[(String, f64)], show: impl Fn(f64) -> String, title: &str) -> Markup {
    const ROW: f64 = 22.0;
    let left = 16.0 + room_for(&Vec::from_iter(values.iter().map(|each| each.0.clone())));
    let largest = values.iter().map(|each| each.1).fold(f64::MIN_POSITIVE, f64::max);
    let (mut drawing, bottom) = (Drawing::default(), ROW * values.len() as f64 + 6.0);
    for (at, (label, value)) in (0..).map(f64::from).zip(values) {
        let (y, end) = (ROW * (at + 0.5) + 3.0, left + 440.0 * value / largest);
        drawing.text((left - 12.0, y), "end", "", &short(label));
        drawing.line(&[(left, y), (end, y)], BLUE, "stroke-width:12;stroke-linecap:butt");
        drawing.text((end + 8.0, y), "start", "", &show(*value));
    }
    drawing.text((left + 220.0, bottom + 12.0), "middle", "", title);
    drawing.finish((left + 520.0, bottom + 24.0), title)
}
