// Hands libFuzzer the target that has this program's name, with its seeds.

const NAME: &str = env!("CARGO_BIN_NAME");

libfuzzer_sys::fuzz_target!(
    init: {
        let corpus = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("corpus");
        pico_fuzz::targets::named(NAME).write_seeds(&corpus.join(NAME));
    },
    |input: &[u8]| {
        (pico_fuzz::targets::named(NAME).run)(input);
    }
);
