//! The order of Debian's versions, which are `[EPOCH:]UPSTREAM[-REVISION]`.

use std::cmp::Ordering;

pub fn compare(one: &str, other: &str) -> Ordering {
    let pairs = parts(one).into_iter().zip(parts(other));
    let mut orders = pairs.map(|(one, other)| compare_parts(one.as_bytes(), other.as_bytes()));
    orders.find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
}

fn parts(version: &str) -> [&str; 3] {
    let (epoch, rest) = version.split_once(':').unwrap_or(("", version));
    let (upstream, revision) = rest.rsplit_once('-').unwrap_or((rest, ""));
    [epoch, upstream, revision]
}

/// Compares runs of letters and runs of digits, in turn.
fn compare_parts(mut one: &[u8], mut other: &[u8]) -> Ordering {
    while !one.is_empty() || !other.is_empty() {
        let is_text = |byte: &u8| !byte.is_ascii_digit();
        let texts = compare_texts(take_run(&mut one, is_text), take_run(&mut other, is_text));
        let numbers = take_number(&mut one).cmp(&take_number(&mut other));
        if texts.then(numbers).is_ne() {
            return texts.then(numbers);
        }
    }
    Ordering::Equal
}

fn compare_texts(one: &[u8], other: &[u8]) -> Ordering {
    // A tilde sorts before even the text's end, and letters before punctuation.
    let weight = |byte: Option<&u8>| match byte {
        Some(b'~') => -1,
        None => 0,
        Some(&letter) if letter.is_ascii_alphabetic() => i32::from(letter),
        Some(&other) => i32::from(other) + 256,
    };
    let positions = 0..one.len().max(other.len());
    positions.clone().map(|at| weight(one.get(at))).cmp(positions.map(|at| weight(other.get(at))))
}

/// Returns the count of its digits and then the digits, which sort as the number does, however large it is.
fn take_number<'a>(text: &mut &'a [u8]) -> (usize, &'a [u8]) {
    take_run(text, |&digit| digit == b'0');
    let digits = take_run(text, u8::is_ascii_digit);
    (digits.len(), digits)
}

fn take_run<'a>(text: &mut &'a [u8], belongs: impl Fn(&u8) -> bool) -> &'a [u8] {
    let length = text.iter().take_while(|byte| belongs(byte)).count();
    text.split_off(..length).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::process::Command;

    #[test]
    fn versions_sort_as_dpkg_sorts_them() {
        let text = "1.0 1.00 1.0-0 1.0-1 1.0-1+b1 1.0-1~bpo1 1.0~rc1 1.0~~ 1.0a 1.0+dfsg 1.0.1 1.10 1.9 0:1.0 1:0.1 \
                    10:0 2:1-2-3 1.0-1+deb12u10 1.0-1+deb12u9 1.99999999999999999999999 1.0A";
        let mut versions: Vec<&str> = text.split_whitespace().collect();
        versions.sort_by(|one, other| compare(one, other));
        for pair in versions.windows(2) {
            let operator = if compare(pair[0], pair[1]).is_eq() { "eq" } else { "lt" };
            let dpkg = Command::new("dpkg").args(["--compare-versions", pair[0], operator, pair[1]]).status();
            assert!(dpkg.unwrap().success(), "{} {operator} {}", pair[0], pair[1]);
        }
    }
}
