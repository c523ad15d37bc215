#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| hookpost_fuzz::template(text));
