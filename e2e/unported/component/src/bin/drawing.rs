//! Fills the canvas by way of `sdk/wit`. Its imports are spelt as the component model lowers them, as a generator would.

/// A `result`: whether it is an error, and then its value.
#[derive(Default)]
#[repr(C)]
struct Outcome {
    has_failed: u8,
    value: [u32; 3],
}

#[link(wasm_import_module = "pico:app/canvas@0.1.0")]
unsafe extern "C" {
    safe fn open(size: &mut Outcome);
    fn present(
        pixels: *const u32,
        length: usize,
        x: u32,
        y: u32,
        width: u32,
        height: u32,
        outcome: &mut Outcome,
    );
    #[link_name = "wait-for-events"]
    safe fn wait_for_events(has_timeout: u32, timeout: u64, events: &mut Outcome);
}

fn main() {
    let mut outcome = Outcome::default();
    open(&mut outcome);
    assert_eq!(outcome.has_failed, 0, "there is no canvas");
    let [width, height, _] = outcome.value;
    let pixels = vec![0x12_34_56; (width * height) as usize];
    // SAFETY: the import reads that many bytes.
    unsafe { present(pixels.as_ptr(), pixels.len() * 4, 0, 0, width, height, &mut outcome) };
    while outcome.has_failed == 0 {
        wait_for_events(0, 0, &mut outcome);
    }
}
