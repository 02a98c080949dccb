//! The types that Parquet lacks, from the Arrow schema that pandas and polars store beside its own.
//!
//! That is a FlatBuffers message, laid out by Arrow's `Message.fbs` and `Schema.fbs`. Three of its
//! fields are needed, for which Arrow's own reader would bring in all of its arrays.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

/// The key of the schema in a file's metadata.
pub(super) const KEY: &str = "ARROW:schema";

/// The positions of some fields in their tables.
const MESSAGE_HEADER: usize = 2;
const SCHEMA_FIELDS: usize = 1;
const FIELD_TYPE_TAG: usize = 2;
const FIELD_TYPE: usize = 3;
const FIELD_DICTIONARY: usize = 4;
const FIELD_CHILDREN: usize = 5;
const DURATION_UNIT: usize = 0;

const DURATION_TAG: u8 = 18;
/// The nanoseconds in each unit, and the unit of a duration that names none.
const UNITS: [i64; 4] = [1_000_000_000, 1_000_000, 1000, 1];
const MILLISECOND: u8 = 1;

/// What Arrow adds to the type of a column.
#[derive(Clone, Copy, Default)]
pub(super) struct ArrowType {
    /// For durations, or lists of them, the nanoseconds in their unit.
    pub duration: Option<i64>,
    pub is_categorical: bool,
}

/// Those of so many columns, or `None` if the schema is damaged or is of others.
pub(super) fn types(encoded: &str, columns: usize) -> Option<Vec<ArrowType>> {
    let bytes = STANDARD.decode(encoded).ok()?;
    // The length comes first, and since Arrow 0.15 a marker before that.
    let bytes = bytes.strip_prefix(&[0xff; 4]).unwrap_or(&bytes).get(4..)?;
    let schema = Place { bytes, at: 0 }.target()?.field(MESSAGE_HEADER)?.target()?;
    let fields = schema.field(SCHEMA_FIELDS)?.target()?;
    let type_of = |field: Place| {
        let item = || field.field(FIELD_CHILDREN)?.target()?.item(0);
        let duration = duration(field).or_else(|| duration(item()?));
        ArrowType { duration, is_categorical: field.field(FIELD_DICTIONARY).is_some() }
    };
    (fields.count()? == columns)
        .then(|| (0..columns).map(|at| fields.item(at).map(type_of)).collect())?
}

fn duration(field: Place) -> Option<i64> {
    field.field(FIELD_TYPE_TAG)?.read().filter(|&[tag]| tag == DURATION_TAG)?;
    let unit = field.field(FIELD_TYPE)?.target()?.field(DURATION_UNIT);
    let [unit] = unit.map_or(Some([MILLISECOND]), Place::read)?;
    UNITS.get(usize::from(unit)).copied()
}

/// A place in a message.
#[derive(Clone, Copy)]
struct Place<'a> {
    bytes: &'a [u8],
    at: usize,
}

impl Place<'_> {
    fn read<const N: usize>(self) -> Option<[u8; N]> {
        self.bytes.get(self.at..)?.first_chunk().copied()
    }

    fn after(self, bytes: usize) -> Option<Self> {
        Some(Self { at: self.at.checked_add(bytes)?, ..self })
    }

    fn count(self) -> Option<usize> {
        Some(u32::from_le_bytes(self.read()?) as usize)
    }

    /// What the offset here points to.
    fn target(self) -> Option<Self> {
        self.after(self.count()?)
    }

    /// A table of the vector here.
    fn item(self, index: usize) -> Option<Self> {
        (index < self.count()?).then(|| self.after(4 + 4 * index)?.target())?
    }

    /// A field of the table here, unless it has its default. The table's start leads to its offsets.
    fn field(self, index: usize) -> Option<Self> {
        let back = i32::from_le_bytes(self.read()?) as isize;
        let offsets = Self { at: self.at.checked_add_signed(back.checked_neg()?)?, ..self };
        let short = |at: usize| Some(usize::from(u16::from_le_bytes(offsets.after(at)?.read()?)));
        let entry = Some(4 + 2 * index).filter(|&entry| Some(entry) < short(0))?;
        self.after(short(entry).filter(|&offset| offset > 0)?)
    }
}
