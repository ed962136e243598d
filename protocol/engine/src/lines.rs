//! The source line of each instruction, for backtraces. Under `dev`, this table follows the compiled code.
//!
//! It is the rows, the places, the text, and then a footer: the size of each of those three, and [`MAGIC`]. Each number
//! is 32 bits, little-endian.

const MAGIC: &[u8; 8] = b"picoline";
/// Stands for no place.
pub const NOWHERE: u32 = u32::MAX;

/// An offset in the Wasm file, and the number of the place that the instructions from there on came from.
pub type Row = [u32; 2];

/// A line in a function. Each name is an offset in the text, and ends with a NUL.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Place {
    pub function: u32,
    pub file: u32,
    pub line: u32,
    /// The number of the place at which this function was inlined.
    pub caller: u32,
}

pub struct Table<'a> {
    rows: &'a [[u8; size_of::<Row>()]],
    places: &'a [[u8; size_of::<Place>()]],
    text: &'a [u8],
}

/// A [`Place`], with its names read.
pub struct Line<'a> {
    pub function: &'a str,
    pub file: &'a str,
    pub line: u32,
}

/// The rows must be in order.
pub fn append(code: &mut impl Extend<u8>, rows: &[Row], places: &[Place], text: &str) {
    let fields = places.iter().flat_map(|place| [place.function, place.file, place.line, place.caller]);
    code.extend(rows.as_flattened().iter().copied().chain(fields).flat_map(u32::to_le_bytes));
    code.extend(text.bytes());
    let sizes = [size_of_val(rows), size_of_val(places), text.len()];
    code.extend(sizes.into_iter().flat_map(|size| (size as u32).to_le_bytes()));
    code.extend(*MAGIC);
}

impl<'a> Table<'a> {
    /// Returns `None` if the code has no table.
    pub fn find(code: &'a [u8]) -> Option<Self> {
        let (mut rest, sizes) = code.strip_suffix(MAGIC)?.split_last_chunk::<12>()?;
        let mut take_last = |index| rest.split_off(rest.len().checked_sub(number(sizes, index) as usize)?..);
        let text = take_last(2)?;
        let (places, _) = take_last(1)?.as_chunks();
        let (rows, _) = take_last(0)?.as_chunks();
        Some(Self { rows, places, text })
    }

    /// Returns the line of the instruction at an offset, and then each line that it was inlined at.
    pub fn lines_at(&self, offset: u32) -> impl Iterator<Item = Line<'a>> {
        let earlier = self.rows.partition_point(|row| number(row, 0) <= offset);
        let mut next = self.rows[..earlier].last().map_or(NOWHERE, |row| number(row, 1));
        core::iter::from_fn(move || {
            let place = self.places.get(next as usize)?;
            next = number(place, 3);
            Some(Line {
                function: self.name(number(place, 0))?,
                file: self.name(number(place, 1))?,
                line: number(place, 2),
            })
        })
    }

    fn name(&self, offset: u32) -> Option<&'a str> {
        core::ffi::CStr::from_bytes_until_nul(self.text.get(offset as usize..)?).ok()?.to_str().ok()
    }
}

fn number(bytes: &[u8], index: usize) -> u32 {
    u32::from_le_bytes(bytes.as_chunks().0[index])
}
