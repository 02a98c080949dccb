//! The flags that override what is guessed about a data file.

use clap::Args;
use margrave::internal::Named;
use margrave_table::internal::{Decimal, Delimiter, Format, ReadOptions};

use super::choice;

#[derive(Args)]
#[command(next_help_heading = "Reading a file (by default, each is told from its content)")]
pub struct FileArgs {
    /// What kind of text it is
    #[arg(long, value_parser = choice::<Format>())]
    format: Option<Format>,
    /// The sheet of a workbook: its name, or its number from 1
    #[arg(long, value_name = "NAME")]
    sheet: Option<String>,
    /// Such as utf-8, utf-16le or windows-1252
    #[arg(long, value_name = "NAME")]
    encoding: Option<String>,
    /// What separates cells: comma, semicolon, tab, bar or whitespace, or that character
    #[arg(long, value_name = "NAME", value_parser = delimiter)]
    delimiter: Option<Delimiter>,
    /// The decimal mark
    #[arg(long, value_name = "MARK", value_parser = choice::<Decimal>())]
    decimal: Option<Decimal>,
    /// A line names the columns
    #[arg(long, conflicts_with = "no_header")]
    header: bool,
    /// None does; the columns are column1, column2, …
    #[arg(long)]
    no_header: bool,
    /// The lines above the header, or above the rows if there is none
    #[arg(long, value_name = "N")]
    skip_lines: Option<usize>,
}

impl FileArgs {
    pub fn options(&self) -> ReadOptions {
        ReadOptions {
            format: self.format,
            sheet: self.sheet.clone(),
            encoding: self.encoding.clone(),
            delimiter: self.delimiter,
            decimal: self.decimal,
            header: (self.header || self.no_header).then_some(self.header),
            skip_lines: self.skip_lines,
            ..ReadOptions::default()
        }
    }
}

fn delimiter(text: &str) -> Result<Delimiter, &'static str> {
    let name = match text {
        "," => "comma",
        ";" => "semicolon",
        "\t" | "\\t" => "tab",
        "|" => "bar",
        " " => "whitespace",
        name => name,
    };
    Delimiter::from_name(name).ok_or("it must be comma, semicolon, tab, bar or whitespace")
}
