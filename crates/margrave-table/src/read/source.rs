//! From the bytes of a file to its text, a piece at a time and within the limits.

use std::cell::Cell;
use std::io::{self, Cursor, Read};
use std::rc::Rc;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8};
use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::error::{Error, Result, quoted};
use crate::limits;

/// What is read at a time, and what the guess of the encoding sees.
const PIECE: u64 = 256 << 10;

/// The bytes of a file, unpacked.
pub(super) struct Bytes<'a> {
    pub head: Vec<u8>,
    rest: Box<dyn Read + 'a>,
    stored: Rc<Cell<u64>>,
}

struct Counting<R>(R, Rc<Cell<u64>>);

impl<R: Read> Read for Counting<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).inspect(|&count| self.1.set(self.1.get() + count as u64))
    }
}

impl<'a> Bytes<'a> {
    pub fn open(input: impl Read + 'a, name: &str) -> Result<Self> {
        let stored = Rc::new(Cell::new(0));
        let (mut input, mut start) = (Counting(input, stored.clone()), Vec::new());
        input.by_ref().take(8).read_to_end(&mut start).map_err(|cause| unreadable(name, cause))?;
        let is_short = start.len() < 8;
        let mut rest: Box<dyn Read> = Box::new(Cursor::new(start).chain(input));
        if !is_short {
            rest = niffler::get_reader(rest).map_err(|cause| Error::at(name, cause))?.0;
        }
        let mut head = Vec::new();
        rest.by_ref()
            .take(PIECE)
            .read_to_end(&mut head)
            .map_err(|cause| unreadable(name, cause))?;
        Ok(Self { head, rest, stored })
    }

    /// All of them, for the formats whose index is at the end.
    pub fn into_vec(mut self, name: &str) -> Result<Vec<u8>> {
        let read = |this: &mut Self| this.rest.by_ref().take(PIECE).read_to_end(&mut this.head);
        while read(&mut self).map_err(|cause| unreadable(name, cause))? > 0 {
            check_size(self.head.len() as u64, self.head.len(), self.stored.get(), name)?;
        }
        Ok(self.head)
    }

    pub fn into_text(self, encoding: Option<&str>, name: &str) -> Result<(Text<'a>, &'static str)> {
        let known = |label: &str| {
            Encoding::for_label(label.as_bytes()).ok_or_else(|| {
                Error::Usage(format!(
                    "`encoding` {} is unknown; try utf-8 or windows-1252",
                    quoted(label)
                ))
            })
        };
        let marked = Encoding::for_bom(&self.head).map(|(encoding, _)| encoding);
        let encoding = marked.or(encoding.map(known).transpose()?).unwrap_or_else(|| {
            let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
            detector.feed(&self.head, self.head.len() < PIECE as usize);
            // The hint of a Western domain makes Windows-1252 win where few bytes leave it open.
            // Without it, a table whose only such cell is "µg", "£5" or "±1" is misread.
            detector.guess(Some(b"fr"), Utf8Detection::Allow)
        });
        let decoded = DecodeReaderBytesBuilder::new()
            .encoding(Some(encoding).filter(|&encoding| encoding != UTF_8))
            .utf8_passthru(true)
            .strip_bom(true)
            .build(Cursor::new(self.head).chain(self.rest));
        Ok((Text::new(Box::new(decoded), self.stored, name), encoding.name()))
    }
}

/// UTF-8 that is handed out in whole lines.
pub(super) struct Text<'a> {
    input: Box<dyn Read + 'a>,
    name: String,
    stored: Rc<Cell<u64>>,
    unpacked: u64,
    pending: Vec<u8>,
    /// Where the last, unfinished line of `pending` starts.
    whole: usize,
    /// The number of the first line of `pending`.
    pub line: usize,
    /// Whether lines end in a lone carriage return, once that is known.
    has_bare_returns: Option<bool>,
    has_ended: bool,
}

impl<'a> Text<'a> {
    /// `stored` says how many bytes of the file have gone into `input` so far.
    fn new(input: Box<dyn Read + 'a>, stored: Rc<Cell<u64>>, name: &str) -> Self {
        let (name, pending) = (name.into(), Vec::new());
        Self {
            input,
            name,
            stored,
            unpacked: 0,
            pending,
            whole: 0,
            line: 1,
            has_bare_returns: None,
            has_ended: false,
        }
    }

    pub fn is_spent(&self) -> bool {
        self.has_ended && self.pending.is_empty()
    }

    /// The first lines that have not been taken: at least so many, unless they are very long.
    pub fn peek(&mut self, lines: usize) -> Result<&str> {
        let mut bytes = PIECE as usize / 2;
        self.fill(bytes)?;
        while !self.has_ended && bytes < limits::LINE_BYTES && line_ends(&self.pending) < lines {
            bytes *= 4;
            self.fill(bytes)?;
        }
        let head = &self.pending[..self.whole];
        str::from_utf8(head).map_err(|error| self.not_utf8(&head[..error.valid_up_to()]))
    }

    pub fn skip_lines(&mut self, lines: usize) -> Result<()> {
        let wanted = self.line.saturating_add(lines);
        while self.line < wanted && !self.is_spent() {
            self.fill(1)?;
            let skipped = self.pending[..self.whole].split_inclusive(|&byte| byte == b'\n');
            self.cut(skipped.take(wanted - self.line).map(<[u8]>::len).sum());
        }
        Ok(())
    }

    /// Whole lines of at least `bytes`, or all that is left. A quoted line break is not cut at.
    pub fn take(&mut self, bytes: usize, has_quotes: bool) -> Result<String> {
        self.fill(bytes)?;
        let quotes = |text: &[u8]| text.iter().filter(|&&byte| byte == b'"').count();
        let (mut is_open, most) = (false, bytes.saturating_add(limits::LINE_BYTES));
        let mut counted = 0;
        while has_quotes && !self.has_ended && self.whole < most {
            is_open ^= quotes(&self.pending[counted..self.whole]) % 2 == 1;
            if !is_open {
                break;
            }
            counted = self.whole;
            self.fill(counted + 1)?;
        }
        // Whether blank rows are the last ones shows only in what follows them.
        let is_blank = |line: &[u8]| line.iter().all(|byte| b",;| \t\r\n".contains(byte));
        let ends_blank = |text: &[u8]| {
            text.split_inclusive(|&byte| byte == b'\n').next_back().is_some_and(is_blank)
        };
        if has_quotes && !self.has_ended && ends_blank(&self.pending[..self.whole]) {
            return self.take(self.whole.saturating_mul(2), has_quotes);
        }
        let line = self.line;
        String::from_utf8(self.cut(self.whole)).map_err(|error| {
            self.line = line;
            self.not_utf8(&error.as_bytes()[..error.utf8_error().valid_up_to()])
        })
    }

    fn cut(&mut self, bytes: usize) -> Vec<u8> {
        let rest = self.pending.split_off(bytes);
        self.line += line_ends(&self.pending);
        self.whole -= bytes;
        std::mem::replace(&mut self.pending, rest)
    }

    fn fill(&mut self, bytes: usize) -> Result<()> {
        while self.whole < bytes && !self.has_ended {
            let start = self.pending.len();
            let read = self.input.by_ref().take(PIECE).read_to_end(&mut self.pending);
            self.unpacked += read.map_err(|cause| unreadable(&self.name, cause))? as u64;
            check_size(self.unpacked, self.pending.len(), self.stored.get(), &self.name)?;
            let piece = &mut self.pending[start..];
            if piece.contains(&0) {
                return Err(Error::at(&self.name, NOT_TEXT));
            }
            if self.has_bare_returns.is_none() {
                let returns = piece.split_last().is_some_and(|(_, most)| most.contains(&b'\r'));
                self.has_bare_returns =
                    if piece.contains(&b'\n') { Some(false) } else { returns.then_some(true) };
            }
            if self.has_bare_returns == Some(true) {
                piece.iter_mut().filter(|byte| **byte == b'\r').for_each(|byte| *byte = b'\n');
            }
            self.has_ended = piece.len() < PIECE as usize;
            let last_end = piece.iter().rposition(|&byte| byte == b'\n').map(|at| start + at + 1);
            self.whole =
                if self.has_ended { self.pending.len() } else { last_end.unwrap_or(self.whole) };
            if self.pending.len() - self.whole > limits::LINE_BYTES {
                let fault = "the line is longer than the limit of 64 MiB; put each row on a line of its own";
                return Err(Error::at_line(
                    &self.name,
                    self.line + line_ends(&self.pending),
                    fault,
                ));
            }
        }
        Ok(())
    }

    fn not_utf8(&self, valid: &[u8]) -> Error {
        let fault = "the text is not UTF-8; name its encoding, as in `encoding=windows-1252`";
        Error::at_line(&self.name, self.line + line_ends(valid), fault)
    }
}

const NOT_TEXT: &str = "this is not a text file, an xlsx workbook, Parquet or NumPy's; save it as one of \
                        those or, if it is UTF-16 without a mark, add `encoding=utf-16le`";

fn check_size(unpacked: u64, held: usize, stored: u64, name: &str) -> Result<()> {
    if unpacked > limits::unpacked_bytes(stored) {
        return Err(Error::at(name, limits::TOO_PACKED));
    }
    if held as u64 > limits::TEXT_BYTES {
        return Err(Error::at(name, limits::TOO_LARGE));
    }
    Ok(())
}

fn unreadable(name: &str, cause: io::Error) -> Error {
    match cause.raw_os_error() {
        Some(_) => Error::Io { file: name.into(), cause },
        None => {
            Error::at(name, format!("the data is cut short or damaged ({cause}); fetch it again"))
        }
    }
}

pub(super) fn line_ends(bytes: &[u8]) -> usize {
    bytes.iter().filter(|&&byte| byte == b'\n').count()
}
