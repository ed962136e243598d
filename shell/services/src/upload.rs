//! Bytes that an app sends piece by piece.

use pico_services::Refusal;

#[derive(Default)]
pub struct Upload(Vec<u8>);

pub struct Piece<'a> {
    /// At 0, it begins a new upload.
    pub offset: u32,
    pub bytes: &'a [u8],
    pub is_last: bool,
}

impl Upload {
    /// Returns the whole, with its last piece. After a refusal, nothing is kept.
    pub fn add(&mut self, piece: &Piece<'_>, max_size: usize) -> Result<Option<Vec<u8>>, Refusal> {
        let mut bytes = std::mem::take(&mut self.0);
        if piece.offset == 0 {
            bytes = Vec::new();
        }
        if bytes.len() != piece.offset as usize {
            return Err(Refusal::Malformed);
        }
        if bytes.len() + piece.bytes.len() > max_size {
            return Err(Refusal::Full);
        }
        bytes.extend_from_slice(piece.bytes);
        if piece.is_last {
            return Ok(Some(bytes));
        }
        self.0 = bytes;
        Ok(None)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after_ab(offset: u32, max_size: usize) -> Result<Option<Vec<u8>>, Refusal> {
        let mut upload = Upload::default();
        upload.add(&Piece { offset: 0, bytes: b"ab", is_last: false }, max_size)?;
        upload.add(&Piece { offset, bytes: b"c", is_last: true }, max_size)
    }

    #[test]
    fn only_pieces_that_follow_on_and_fit_are_joined() {
        assert_eq!(after_ab(2, 3), Ok(Some(b"abc".to_vec())));
        assert_eq!(after_ab(0, 3), Ok(Some(b"c".to_vec())));
        assert_eq!(after_ab(1, 3), Err(Refusal::Malformed));
        assert_eq!(after_ab(2, 2), Err(Refusal::Full));
    }
}
