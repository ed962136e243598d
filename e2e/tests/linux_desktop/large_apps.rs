//! GIMP, AbiWord, Inkscape and NetSurf. Only AbiWord's test is short enough for CI.

use crate::launch::{self, FRAME, expect_title_with};
use pico_e2e::process::{Run, eventually};
use pico_e2e::screen::Picture;
use std::process::Command;

#[test]
fn debians_gimp_exports_what_a_plug_in_has_made_of_a_granted_picture() {
    const INSIDE: u32 = 0x20_80c0;
    let desk = launch::desk_with("long/gimp");
    let is_inside = |index: usize| (50..170).contains(&(index % 300)) && (40..120).contains(&(index / 300));
    let checked = |index: usize| if (index + index / 300).is_multiple_of(2) { INSIDE } else { 0 };
    let pixels = (0..300 * 200).map(|index| if is_inside(index) { checked(index) } else { 0xff_ffff });
    Picture { width: 300, height: 200, pixels: pixels.collect() }.save(&desk.path("photo.png"));
    let original = desk.read("photo.png");
    launch::open(&desk, ["--file", "photo.png"]);
    expect_title_with(&desk, &["photo", "300x200"]);

    // A slash searches GIMP's commands.
    let run_command = |name: &str| {
        desk.screen.wait_for("no dialog", |picture| picture.count(FRAME) < 1000);
        desk.keys("slash");
        desk.screen.wait_for("the search", |picture| picture.count(FRAME) >= 1000);
        desk.still_canvas();
        desk.type_text(name);
        desk.still_canvas();
        desk.keys("Return");
    };
    run_command("zealous crop");
    expect_title_with(&desk, &["120x80"]);
    run_command("overwrite");
    expect_title_with(&desk, &["overwritten"]);
    desk.still_canvas().keep("linux-gimp");
    assert_ne!(desk.read("photo.png"), original);
    let exported = Picture::load(&desk.path("photo.png"));
    assert_eq!((exported.width, exported.height, exported.count(INSIDE)), (120, 80, 120 * 80 / 2));

    desk.write("second.png", original);
    launch::open(&desk, ["--file", "second.png"]);
    expect_title_with(&desk, &["second", "300x200"]);
    desk.still_canvas().keep("linux-gimp-second");
}

/// The least that makes a Word document.
const DOCX: [(&str, &str); 3] = [
    (
        "[Content_Types].xml",
        r#"<Types xmlns="http://schemas.openxmlformats.org/package/2006/content-types">
<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>
<Override PartName="/word/document.xml"
 ContentType="application/vnd.openxmlformats-officedocument.wordprocessingml.document.main+xml"/></Types>"#,
    ),
    (
        "_rels/.rels",
        r#"<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">
<Relationship Id="rId1" Target="word/document.xml"
 Type="http://schemas.openxmlformats.org/officeDocument/2006/relationships/officeDocument"/></Relationships>"#,
    ),
    (
        "word/document.xml",
        r#"<w:document xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main">
<w:body><w:p><w:r><w:t>Original</w:t></w:r></w:p></w:body></w:document>"#,
    ),
];

#[test]
fn debians_abiword_keeps_an_edit_across_a_restart_and_saves_it_to_a_granted_docx() {
    let mut desk = launch::desk_with("abiword");
    for (name, contents) in DOCX {
        desk.write(&format!("parts/{name}"), contents);
    }
    let mut zip = Command::new("python3");
    zip.args(["-m", "zipfile", "-c", "../letter.docx", DOCX[0].0, "_rels", "word"]);
    zip.current_dir(desk.path("parts")).run().succeeded();
    launch::open(&desk, ["--file", "letter.docx"]);
    expect_title_with(&desk, &["letter.docx"]);

    desk.keys("End");
    desk.type_text(" typed");
    desk.expect_title("*letter.docx");
    desk.keys("F6");
    desk.quit();
    desk.restart(&[], &["**letter.docx"]);

    let _owner = desk.set_clipboard(" pasted");
    desk.keys("ctrl+v");
    eventually("the edit to be saved", || {
        // Nothing outside shows when the paste is done.
        desk.keys("ctrl+s");
        std::thread::sleep(std::time::Duration::from_secs(1));
        let xml = Command::new("unzip").arg("-p").arg(desk.path("letter.docx")).arg(DOCX[2].0).run().stdout;
        let xml = String::from_utf8(xml).unwrap();
        let text: String = xml.split('<').filter_map(|tag| Some(tag.split_once('>')?.1)).collect();
        text.contains("Original typed pasted").then_some(())
    });
    desk.screen.picture().keep("linux-abiword");
}

#[test]
fn debians_inkscape_saves_a_rectangle_that_is_drawn_in_a_granted_svg() {
    let desk = launch::desk_with("long/inkscape");
    desk.write("drawing.svg", r#"<svg xmlns="http://www.w3.org/2000/svg" width="300" height="200"/>"#);
    launch::open(&desk, ["--file", "drawing.svg"]);
    expect_title_with(&desk, &["drawing.svg"]);
    desk.still_canvas();
    desk.click((450, 400));
    desk.keys("r");
    desk.still_canvas();
    desk.input("mousemove 350 350 mousedown 1 sleep 0.3 mousemove 400 400 sleep 0.3 mousemove 550 480 sleep 0.3 mouseup 1");
    expect_title_with(&desk, &["*drawing.svg"]);
    desk.keys("ctrl+s");
    eventually("the rectangle in the file", || {
        String::from_utf8(desk.read("drawing.svg")).ok().filter(|svg| svg.contains("<rect"))
    });
    desk.still_canvas().keep("linux-inkscape");
}

/// Serves its working folder, and prints its port.
const HTTPS_SERVER: &str = r#"
import http.server, ssl
server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), http.server.SimpleHTTPRequestHandler)
tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
tls.load_cert_chain("../tls.pem", "../tls.key")
server.socket = tls.wrap_socket(server.socket, server_side=True)
print(server.server_port, flush=True)
server.serve_forever()
"#;

#[test]
fn debians_netsurf_follows_a_link_on_an_https_site() {
    let desk = launch::desk_with("long/netsurf-gtk");
    desk.write(
        "web/first.html",
        "<html><title>First page</title><a href=second.html style='font-size: 200px'>Onward</a></html>",
    );
    desk.write("web/second.html", "<html><title>Second page</title><h1>You have arrived</h1></html>");
    let site = Command::new("python3").args(["-c", HTTPS_SERVER]).current_dir(desk.path("web")).start();
    let port = site.line();
    desk.write("files/tls.pem", desk.read("tls.pem"));
    desk.write("files/.config/netsurf/Choices", "ca_bundle:/data/tls.pem\n");
    desk.picodesk(["apps", "update", "demo.test/app"]).run().succeeded();
    desk.picodesk(["apps", "import", "demo.test/app", "files"]).run().succeeded();
    desk.show("app");
    desk.keys("ctrl+l");
    desk.type_text(&format!("https://origin.test:{port}/first.html\n"));
    expect_title_with(&desk, &["First page"]);
    desk.still_canvas();
    desk.click((200, 320));
    expect_title_with(&desk, &["Second page"]);
    desk.still_canvas().keep("linux-netsurf");
}
