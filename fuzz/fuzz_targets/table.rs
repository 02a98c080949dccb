#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| margrave_fuzz::table(bytes));
