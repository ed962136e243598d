//! The compilers, under the build systems that programs come with.

use crate::agree;
use pico_e2e::compilers::{Builds, equip, script};
use pico_e2e::process::Run;
use pico_e2e::sandbox::Sandbox;
use pico_e2e::top;

#[test]
fn make_builds_a_lua_whose_errors_jump() {
    let builds = Builds::by(
        r#"cp -r "$THEIRS/lua5.4/source/src/." .
        make -s lua CC="$CC" CFLAGS="-O1 -DLUA_USE_POSIX" LDFLAGS=-Wl,-E && mv lua program"#,
    );
    let tour = std::fs::read(top().join("e2e/programs/c/tour.lua")).unwrap();
    assert!(agree(&builds, &["-"], &tour).starts_with(b"false\tplain\n"));
}

#[test]
fn configure_builds_a_libogg_that_passes_its_own_test() {
    let folder = tempfile::tempdir().unwrap();
    script(
        folder.path(),
        r#""$THEIRS/libogg/source/configure" --host=wasm32 --disable-maintainer-mode CC="picodesk cc"
        make -s -C src libogg.la test_framing"#,
    );
    let ran = Sandbox::default().picodesk(["run"]).arg(folder.path().join("src/test_framing")).run();
    assert!(ran.status == 0 && ran.stderr.contains("Testing recapture... ok."), "{}", ran.stderr);
}

#[test]
fn cmake_builds_an_enet_that_talks_over_udp() {
    let builds = Builds::by(
        r#"cmake -S "$THEIRS/enet-sys/source" -B . && make -s
        $CC -I "$THEIRS/enet-sys/source/include" "$OURS/enet.c" libenet.a -o program"#,
    );
    assert!(agree(&builds, &[], &[]).starts_with(b"1048576 bytes"));
}

#[test]
fn cxx_exceptions_cross_threads() {
    let builds = Builds::by(r#"$CXX -std=c++17 "$OURS/library.cpp" -pthread -o program"#);
    agree(&builds, &[], &[]);
}

/// Many of muParser's own tests are of the exceptions that it throws.
#[test]
fn cxx_builds_a_muparser_that_passes_its_own_test() {
    let builds = Builds::by(
        r#"cp -r "$THEIRS/muparser/source" source
        cmake -S source -B . -DBUILD_SHARED_LIBS=OFF -DENABLE_OPENMP=OFF -DENABLE_SAMPLES=OFF -DCMAKE_BUILD_TYPE=None
        make -s t_ParserTest && mv t_ParserTest program"#,
    );
    assert!(String::from_utf8(agree(&builds, &[], &[])).unwrap().contains("Test passed"));
}

#[test]
fn a_missing_zig_is_named_with_how_to_install_it() {
    Sandbox::default().picodesk(["cc", "main.c"]).run().refused("pipx install ziglang");
}

#[test]
fn a_missing_c_library_is_named_with_how_to_install_it() {
    let sandbox = Sandbox::default();
    let mut compiler = sandbox.picodesk(["cc", "main.c"]);
    equip(&mut compiler).env("PATH", "/nonexistent").env("PICODESK_CC_CACHE", sandbox.path("cache"));
    compiler.run().refused("rustup target add wasm32-wasip1-threads");
}

#[test]
fn the_sysroot_may_have_a_space_in_its_path() {
    let sandbox = Sandbox::default();
    sandbox.write("main.c", "#include <stdio.h>\nint main(void) { puts(\"built\"); }\n");
    let mut compiler = sandbox.picodesk(["cc", "-Werror", "main.c", "-o", "main.wasm"]);
    let compiled = equip(&mut compiler).env("PICODESK_CC_CACHE", sandbox.path("cache")).run();
    assert_eq!((compiled.status, &*compiled.stderr), (0, ""));
    assert_eq!(sandbox.picodesk(["run", "main.wasm"]).run().text(), "built");
}

#[test]
fn a_shared_library_is_refused() {
    Sandbox::default().picodesk(["cc", "-shared", "main.c"]).run().refused("--disable-shared");
}
