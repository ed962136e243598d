//! Sheets in a real window. What needs no window is tested in `sample-apps/sheets/workbook`.

use crate::desk::Desk;
use pico_e2e::process::{Run, eventually};
use pico_e2e::screen::Xvfb;
use std::fs;
use std::process::Command;
use std::time::SystemTime;

const NAMESPACES: &str = r#"xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"
    xmlns:r="http://schemas.openxmlformats.org/officeDocument/2006/relationships""#;
/// Style 1 is a date.
const STYLES: &str = r#"<numFmts><numFmt numFmtId="164" formatCode="yyyy-mm-dd"/></numFmts><fonts><font/></fonts>
    <fills><fill/><fill/></fills><borders><border/></borders><cellStyleXfs><xf/></cellStyleXfs>
    <cellXfs><xf/><xf numFmtId="164"/></cellXfs><cellStyles/>"#;
const STOCK: &str = r#"<sheetData><row r="1"><c r="A1" t="inlineStr"><is><t>Count</t></is></c></row>
    <row r="2"><c r="A2"><v>3</v></c></row></sheetData><drawing r:id="drawing"/>"#;
const SHEET: &str = "xl/worksheets/sheet1.xml";
const DRAWING: &str = "xl/drawings/drawing1.xml";
/// The middle of cell B2 in the window.
const B2: (i32, i32) = (190, 222);

/// Writes `book.xlsx`, whose one sheet has this XML, a drawing, and a table over A1:A2. Its parts
/// refer to each other by relative paths, as Excel's do.
fn write_workbook(desk: &Desk, properties: &str, sheet: &str) {
    let relationships = |targets: &[(&str, &str)]| {
        let prefix = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
        let spell = |(kind, target): &(&str, &str)| {
            format!(r#"<Relationship Id="{kind}" Type="{prefix}/{kind}" Target="{target}"/>"#)
        };
        format!("<Relationships>{}</Relationships>", targets.iter().map(spell).collect::<String>())
    };
    let sheets = r#"<sheets><sheet name="Data" sheetId="1" r:id="worksheet"/></sheets>"#;
    let table = r#"<table id="1" name="Stock" displayName="Stock" ref="A1:A2">
        <tableColumns><tableColumn id="1" name="Count"/></tableColumns></table>"#;
    for (name, xml) in [
        ("[Content_Types].xml", "<Types/>".into()),
        ("_rels/.rels", relationships(&[("officeDocument", "xl/workbook.xml")])),
        ("xl/workbook.xml", format!("<workbook {NAMESPACES}>{properties}{sheets}</workbook>")),
        (
            "xl/_rels/workbook.xml.rels",
            relationships(&[("worksheet", "worksheets/sheet1.xml"), ("styles", "styles.xml")]),
        ),
        ("xl/styles.xml", format!("<styleSheet {NAMESPACES}>{STYLES}</styleSheet>")),
        (SHEET, format!("<worksheet {NAMESPACES}>{sheet}</worksheet>")),
        (
            "xl/worksheets/_rels/sheet1.xml.rels",
            relationships(&[("drawing", "../drawings/drawing1.xml"), ("table", "../tables/table1.xml")]),
        ),
        (DRAWING, "<chart/>".into()),
        ("xl/tables/table1.xml", table.into()),
    ] {
        desk.write(&format!("parts/{name}"), xml);
    }
    let words = ["-m", "zipfile", "-c", "../book.xlsx", "[Content_Types].xml", "_rels", "xl"];
    Command::new("python3").args(words).current_dir(desk.path("parts")).run().succeeded();
}

/// One part of a file, or nothing if either is missing.
fn part(desk: &Desk, file: &str, name: &str) -> String {
    String::from_utf8(Command::new("unzip").arg("-p").arg(desk.path(file)).arg(name).run().stdout).unwrap()
}

#[track_caller]
fn expect_saved(desk: &Desk, file: &str, xml: &str) {
    eventually(&format!("{xml} in {file}"), || part(desk, file, SHEET).contains(xml).then_some(()));
}

fn blank() -> Desk {
    let desk = Desk::new(&["sheets"]);
    desk.show("sheets");
    desk
}

fn opened(properties: &str, sheet: &str) -> Desk {
    let desk = blank();
    write_workbook(&desk, properties, sheet);
    desk.choose("book.xlsx");
    desk.keys("ctrl+o");
    desk.reader.expect_tabs(&["*book.xlsx"]);
    desk
}

/// The stock, with 4 in A2, saved once so that it saves itself.
fn saving_itself() -> Desk {
    let desk = opened("", STOCK);
    desk.keys("Down 4 Return ctrl+s");
    expect_saved(&desk, "book.xlsx", "<v>4</v>");
    desk
}

#[track_caller]
fn expect_cells(desk: &Desk, text: &str) {
    desk.keys("ctrl+a ctrl+c");
    desk.expect_clipboard(text);
}

/// Waits for red text at the foot of the window, and keeps a picture of it.
fn expect_warning(desk: &Desk, name: &str) {
    let is_red = |pixel: &&u32| *pixel >> 16 > 0xe0 && *pixel & 0xff00 < 0x6000;
    desk.screen
        .wait_for("a warning", |picture| {
            picture.pixels[600 * picture.width..].iter().filter(is_red).count() > 100
        })
        .keep(name);
}

fn reload_anyway(desk: &Desk, title: &str) {
    let before = desk.containers();
    desk.keys("ctrl+r");
    desk.reader.press("Reload anyway");
    eventually("another container", || {
        desk.containers().iter().any(|pid| !before.contains(pid)).then_some(())
    });
    desk.reader.expect_tabs(&[title]);
    desk.still_canvas();
}

#[test]
fn a_chart_survives_saving() {
    let desk = saving_itself();
    desk.keys("5 Return");
    expect_saved(&desk, "book.xlsx", "<v>5</v>");
    assert_eq!(part(&desk, "book.xlsx", DRAWING), "<chart/>");
    assert!(part(&desk, "book.xlsx", SHEET).contains(r#"<drawing r:id="drawing"/>"#));
}

#[test]
fn a_change_that_would_lose_something_goes_to_a_new_file() {
    let desk = saving_itself();
    let original = fs::read(desk.path("book.xlsx")).unwrap();
    desk.keys("ctrl+Home");
    desk.type_text("Heading\n");
    expect_warning(&desk, "sheets-left-out");
    desk.choose("copy.xlsx");
    desk.keys("ctrl+s");
    expect_saved(&desk, "copy.xlsx", "Heading");
    assert!(fs::read(desk.path("book.xlsx")).unwrap() == original);
}

#[test]
fn another_programs_change_sends_ours_to_a_new_file() {
    let desk = saving_itself();
    write_workbook(&desk, "", &STOCK.replace("<v>3<", "<v>77<"));
    desk.keys("5 Return");
    expect_warning(&desk, "sheets-conflict");
    // A new instance reads the file, after which only Sheets itself knows of the conflict.
    reload_anyway(&desk, "*book.xlsx •");
    desk.choose("ours.xlsx");
    desk.keys("ctrl+s");
    expect_saved(&desk, "ours.xlsx", "<v>5</v>");
    expect_saved(&desk, "book.xlsx", "<v>77</v>");
}

#[test]
fn a_files_values_are_shown_as_its_author_saw_them() {
    let cells = r#"<c r="A1" s="1"><v>43904</v></c><c r="B1"><f>[1]Rates!A1</f><v>1.25</v></c>
        <c r="C1"><f>B1*2</f><v>2.5</v></c>"#;
    let desk = opened(
        r#"<workbookPr date1904="1"/>"#,
        &format!(r#"<sheetData><row r="1">{cells}</row></sheetData>"#),
    );
    expect_cells(&desk, "2024-03-15\t1.25\t2.5");
    desk.keys("Right");
    desk.still_canvas().keep("sheets-saved-result");
}

#[test]
fn a_file_whose_cells_have_no_addresses_opens() {
    let desk = opened(
        "",
        "<sheetData><row><c><v>1</v></c><c><v>2</v></c></row><row><c><v>3</v></c></row></sheetData>",
    );
    expect_cells(&desk, "1\t2\n3\t");
}

#[test]
fn a_formula_that_cannot_be_read_stays_to_be_corrected() {
    let desk = blank();
    desk.type_text("=1,000*2\n");
    expect_warning(&desk, "sheets-formula");
    desk.keys("Home Delete Delete Delete equal 1 Return");
    expect_cells(&desk, "2000");
}

#[test]
fn typing_goes_on_after_a_click_on_a_cell() {
    let desk = blank();
    desk.keys("Down Right 7 Return ctrl+Home equal");
    desk.click(B2);
    desk.type_text("*10\n");
    expect_cells(&desk, "70\t\n\t7");
}

#[test]
fn pasted_lines_keep_their_places() {
    let desk = blank();
    let _owner = desk.set_clipboard("Title\n\nx\t1\ny");
    desk.keys("ctrl+v");
    expect_cells(&desk, "Title\t\n\t\nx\t1\ny\t");
}

#[test]
fn reloading_asks_about_a_half_typed_cell() {
    let desk = blank();
    desk.type_text("half");
    desk.still_canvas();
    desk.keys("ctrl+r");
    desk.reader.press("Cancel");
    desk.type_text(" typed\n");
    expect_cells(&desk, "half typed");
}

#[test]
fn an_emptied_workbook_can_be_brought_back_after_a_reload() {
    let desk = saving_itself();
    desk.keys("ctrl+a Delete");
    desk.reader.expect_tabs(&["*book.xlsx •"]);
    reload_anyway(&desk, "*book.xlsx •");
    expect_saved(&desk, "book.xlsx", "<v>4</v>");
    desk.keys("ctrl+z");
    expect_cells(&desk, "Count\n4");
}

#[test]
fn a_second_instance_warns_that_it_keeps_nothing() {
    let desk = Desk::new(&["sheets", "notes"]);
    desk.show("notes");
    desk.keys("ctrl+n");
    desk.type_text("![](/sheets)\n");
    desk.reader.find("Embeds demo.test/sheets");
    desk.still_canvas();
    desk.show("sheets");
    desk.type_text("work\n");
    expect_warning(&desk, "sheets-second");
    desk.keys("ctrl+r");
    desk.reader.find("Reload anyway");
}

#[test]
fn today_is_in_the_users_time_zone() {
    // At any hour, one of these zones is in the middle of another day than UTC's.
    let hours = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs() / 3600;
    let days_since_1900 = hours / 24 + 25569;
    let (zone, today) = match hours % 24 {
        0..=10 => ("Etc/GMT+12", days_since_1900 - 1),
        _ => ("Etc/GMT-14", days_since_1900 + 1),
    };
    let mut desk = Desk::bare(&["sheets"], Xvfb::WINDOW);
    desk.start(&[("TZ", zone)]);
    desk.show("sheets");
    desk.type_text("=TODAY()&\"\"\n");
    expect_cells(&desk, &today.to_string());
}

#[test]
fn two_workbooks_are_open_side_by_side_and_each_has_a_link() {
    const SHEETS: &str = "demo.test/sheets · verified";
    let desk = opened("", STOCK);
    write_workbook(&desk, "", STOCK);
    fs::copy(desk.path("book.xlsx"), desk.path("other.xlsx")).unwrap();
    desk.choose("other.xlsx");
    for item in ["Recent", "Open in another tab…"] {
        desk.reader.activate(&desk.reader.find_in_app(SHEETS, |control| control.name == item));
    }
    desk.reader.expect_tabs(&["book.xlsx", "*other.xlsx"]);
    desk.keys("Down 5 Return ctrl+s");
    expect_saved(&desk, "other.xlsx", "<v>5</v>");

    desk.show("sheets/1");
    desk.reader.expect_tabs(&["*book.xlsx", "other.xlsx"]);
    desk.keys("Down 4 Return");
    desk.reader.expect_tabs(&["*book.xlsx •", "other.xlsx"]);

    // The first workbook's unsaved draft outlasts a visit to the second.
    for (link, title) in [("sheets/2", "*other.xlsx"), ("sheets/1", "*book.xlsx •")] {
        desk.keys("ctrl+t");
        desk.picodesk(["close", "demo.test/sheets"]).run().succeeded();
        desk.show(link);
        eventually(title, || desk.reader.tabs().contains(&title.into()).then_some(()));
    }
    expect_cells(&desk, "Count\n4");
}
