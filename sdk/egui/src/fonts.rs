//! Noto's fonts for the scripts that egui's own lack, from the app's `/app/fonts`. Each is read only once its script is
//! on the screen, so if `pico.toml` marks them `on_demand`, nobody downloads a font that they don't use.

use pico_text::{Font, FontSource};
use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::time::{Duration, Instant};

const FOLDER: &str = "/app/fonts";
/// What may follow a family's name in that of its file.
const ENDINGS: [&str; 4] = [".ttf", "-Regular.ttf", "-Regular.otf", "-Regular.ttc"];
const CJK: &str = "NotoSansCJK";
/// How long a font is left alone after the network has failed to bring it.
const RETRY: Duration = Duration::from_secs(30);

/// Each family that has been looked for, and when to look again, if ever.
#[derive(Default)]
pub struct AppFonts(BTreeMap<&'static str, Option<Instant>>);

impl FontSource for AppFonts {
    fn font_for(&mut self, character: char) -> Option<Font> {
        let family = family_for(character)?;
        if self.0.get(family).is_some_and(|retry_at| retry_at.is_none_or(|time| Instant::now() < time)) {
            return None;
        }
        self.0.insert(family, None);
        let path = ENDINGS
            .iter()
            .map(|ending| format!("{FOLDER}/{family}{ending}"))
            .find(|path| std::fs::metadata(path).is_ok())?;
        match pico_sdk::files::read_if_reachable(&path) {
            Ok(bytes) => {
                let language = pico_sdk::tab::language().unwrap_or_default();
                let index = if path.ends_with(".ttc") { cjk_face(&language) } else { 0 };
                return Some(Font { name: family.into(), bytes, index });
            }
            Err(error) if error.kind() == ErrorKind::WouldBlock => {
                _ = self.0.insert(family, Some(Instant::now() + RETRY))
            }
            Err(error) => eprintln!("Can't read {path}: {error}"),
        }
        None
    }
}

/// The index of the face in the CJK font for a language. Each region has its own forms of the same characters.
fn cjk_face(language: &str) -> u32 {
    match language {
        "ja" | "ja-JP" => 0,
        "ko" | "ko-KR" => 1,
        "zh-TW" => 3,
        "zh-HK" | "zh-MO" => 4,
        _ => 2,
    }
}

/// The family that covers a character's Unicode block.
fn family_for(character: char) -> Option<&'static str> {
    Some(match u32::from(character) {
        // The rarer letters of Latin, Greek and Cyrillic, then punctuation and signs of currency.
        0x0100..=0x052f | 0x1d00..=0x215f => "NotoSans",
        0x0530..=0x058f => "NotoSansArmenian",
        0x0590..=0x05ff | 0xfb1d..=0xfb4f => "NotoSansHebrew",
        0x0600..=0x06ff | 0x0750..=0x077f | 0xfb50..=0xfdff | 0xfe70..=0xfefc => "NotoSansArabic",
        0x0900..=0x097f => "NotoSansDevanagari",
        0x0980..=0x09ff => "NotoSansBengali",
        0x0a00..=0x0a7f => "NotoSansGurmukhi",
        0x0a80..=0x0aff => "NotoSansGujarati",
        0x0b00..=0x0b7f => "NotoSansOriya",
        0x0b80..=0x0bff => "NotoSansTamil",
        0x0c00..=0x0c7f => "NotoSansTelugu",
        0x0c80..=0x0cff => "NotoSansKannada",
        0x0d00..=0x0d7f => "NotoSansMalayalam",
        0x0d80..=0x0dff => "NotoSansSinhala",
        0x0e00..=0x0e7f => "NotoSansThai",
        0x0e80..=0x0eff => "NotoSansLao",
        0x1000..=0x109f => "NotoSansMyanmar",
        0x10a0..=0x10ff | 0x1c90..=0x1cbf => "NotoSansGeorgian",
        0x1200..=0x139f => "NotoSansEthiopic",
        0x1780..=0x17ff => "NotoSansKhmer",
        // Roman numerals, arrows and numbers in circles.
        0x2160..=0x2199 | 0x2460..=0x24ff => "NotoSansSymbols",
        // Other symbols, shapes and dingbats.
        0x2200..=0x23ff | 0x25a0..=0x27bf | 0x2b00..=0x2bff => "NotoSansSymbols2",
        0x1100..=0x11ff | 0x2e80..=0x9fff | 0xac00..=0xd7ff | 0xf900..=0xfaff => CJK,
        0xfe30..=0xfe4f | 0xff00..=0xffef | 0x2_0000..=0x3_ffff => CJK,
        _ => return None,
    })
}
