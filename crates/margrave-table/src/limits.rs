//! The most that a file may hold. `docs/file-formats.md` lists these.

/// Of one line of text.
pub const LINE_BYTES: usize = 64 << 20;
/// Of a table.
pub const COLUMNS: usize = 1_000_000;
/// Of one text feature.
pub const CATEGORIES: usize = 1000;
/// Of the text or the values that are held at once.
pub const TEXT_BYTES: u64 = 16 << 30;

/// The most that so many stored bytes may unpack to. Real tables stay far below the ratio.
pub fn unpacked_bytes(stored: u64) -> u64 {
    const ALWAYS: u64 = 256 << 20;
    const RATIO: u64 = 200;
    ALWAYS.max(stored.saturating_mul(RATIO))
}

pub const TOO_PACKED: &str = "it unpacks to over 256 MiB and over 200 times its size, which is the limit; if it is sound, \
     save it as plain text";

pub const TOO_LARGE: &str = "it holds over 16 GiB, which is the limit; train on a sample";
