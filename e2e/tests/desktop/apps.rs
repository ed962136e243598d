//! The sample apps, driven as a user would.

use crate::desk::Desk;
use crate::speakers::Speakers;
use pico_e2e::process::{self, Run, eventually};
use pico_e2e::screen::Picture;
use std::fs;
use std::process::Command;

/// egui's colour for a link, in the light theme.
pub const LINK: u32 = 0x009bff;
const RED: u32 = 0xff0000;
const BLUE: u32 = 0x0000ff;

/// A page for each colour, with a square of it and some words.
fn pdf(colours: &[&str]) -> Vec<u8> {
    let kids: String = (0..colours.len()).map(|page| format!("{} 0 R ", 3 + 2 * page)).collect();
    let mut objects = vec![
        "<</Type/Catalog/Pages 2 0 R>>".into(),
        format!("<</Type/Pages/Count {}/Kids[{kids}]>>", colours.len()),
    ];
    for (page, colour) in colours.iter().enumerate() {
        let font = "<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Times-Roman>>>>>>";
        objects.push(format!(
            "<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]/Resources{font}/Contents {} 0 R>>",
            4 + 2 * page
        ));
        let marks =
            format!("BT /F 28 Tf 60 740 Td (Page {}) Tj ET {colour} rg 240 620 120 120 re f", page + 1);
        objects.push(format!("<</Length {}>>\nstream\n{marks}\nendstream", marks.len()));
    }
    let (mut file, mut table) =
        (String::from("%PDF-1.4\n"), format!("xref\n0 {}\n0000000000 65535 f \n", objects.len() + 1));
    for (number, object) in (1..).zip(&objects) {
        table += &format!("{:010} 00000 n \n", file.len());
        file += &format!("{number} 0 obj\n{object}\nendobj\n");
    }
    format!(
        "{file}{table}trailer <</Size {}/Root 1 0 R>>\nstartxref\n{}\n%%EOF\n",
        objects.len() + 1,
        file.len()
    )
    .into()
}

/// Waits for a link to be drawn, and clicks it.
pub fn click_link(desk: &Desk) {
    let is_link = |pixel: u32| pixel & 0xff == LINK & 0xff && pixel >> 16 < 0x60;
    let place =
        |picture: &Picture| picture.pixels.iter().skip(140 * picture.width).position(|&pixel| is_link(pixel));
    let picture = desk.screen.wait_for("a link", |picture| place(picture).is_some());
    let index = place(&picture).unwrap();
    desk.click((index % picture.width + 2, index / picture.width + 143));
}

#[test]
fn notes_saves_as_it_is_typed_searches_and_previews() {
    let mut desk = Desk::new(&["notes", "sheets", "reader", "paint", "bricks"]);
    for app in ["bricks", "reader", "sheets", "paint", "notes"] {
        desk.show(app);
    }
    desk.reader.expect_tabs(&["Bricks", "Reader", "Untitled.xlsx", "Paint", "*Welcome to Notes"]);
    desk.still_canvas();
    desk.screen.picture().keep("notes");
    for note in ["# Groceries\nGrüner Tee, **milk**", "# Journey\n- [ ] Book a train"] {
        desk.keys("ctrl+n");
        desk.type_text(note);
    }
    desk.keys("ctrl+f");
    desk.type_text("GRÜNER tee\n");
    desk.reader.find("Groceries");
    desk.keys("ctrl+a ctrl+c");
    desk.expect_clipboard("# Groceries\nGrüner Tee, **milk**");
    desk.quit();

    desk.picodesk(["apps", "export", "demo.test/notes", "out"]).run().succeeded();
    let mut notes: Vec<_> =
        fs::read_dir(desk.path("out")).unwrap().map(|file| file.unwrap().path()).collect();
    notes.sort();
    let texts: Vec<_> = notes.iter().map(|note| fs::read_to_string(note).unwrap()).collect();
    assert_eq!(texts, ["# Groceries\nGrüner Tee, **milk**", "# Journey\n- [ ] Book a train"]);
    desk.start(&[]);
    for (note, title) in notes.iter().zip(["*Groceries", "*Journey"]) {
        desk.show(&format!("notes/{}", note.file_stem().unwrap().display()));
        desk.reader.expect_tabs(&[title]);
    }
}

#[test]
fn reader_turns_pages_zooms_opens_two_documents_and_can_be_embedded_in_notes() {
    let desk = Desk::new(&["reader", "notes"]);
    desk.write("one.pdf", pdf(&["1 0 0", "0 0 1"]));
    desk.write("two.PDF", pdf(&["0 1 0"]));
    desk.show("reader");
    desk.choose("config.toml");
    desk.keys("ctrl+o");
    desk.screen.wait_for("a complaint", |picture| {
        picture.pixels.iter().any(|&pixel| pixel >> 16 == 0xff && pixel & 0xff < 0x60)
    });
    desk.choose("one.pdf");
    desk.keys("ctrl+o");
    let first = desk.screen.wait_for("the first page", |picture| picture.count(RED) > 40_000);
    first.keep("reader");
    assert!((160..260).any(|y| (100..300).any(|x| first.at(x, y) == 0)), "it has the words too");
    desk.keys("Right");
    desk.screen
        .wait_for("the second page", |picture| picture.count(BLUE) > 40_000 && picture.count(RED) == 0);
    desk.reader.expect_text("Address", "pico://demo.test/reader/2?page=2");
    desk.keys("ctrl+minus");
    desk.screen.wait_for("four fifths of the size", |picture| {
        (60..68).contains(&(100 * picture.count(BLUE) / first.count(RED)))
    });

    desk.choose("two.PDF");
    desk.keys("ctrl+o");
    desk.reader.expect_tabs(&["one.pdf", "*two.PDF"]);
    desk.screen.wait_for("the other document", |picture| picture.count(0x00ff00) > 40_000);
    desk.show("notes");
    desk.keys("ctrl+n");
    desk.type_text("# On the second page\n![](/reader/2?page=2)\n\nThe square is *blue*.");
    desk.reader.find("Embeds demo.test/reader");
    desk.screen.wait_for("the page beside the note", |picture| picture.count(BLUE) > 4000).keep("embedded");
}

#[test]
fn reader_reads_documents_only_in_children_and_outlives_one_that_ends_them() {
    let desk = Desk::new(&["reader"]);
    // Each form draws the next ten times, so the page would take years.
    let form = |number: usize| {
        let marks = "/F Do ".repeat(10);
        format!(
            "{number} 0 obj<</Subtype/Form/BBox[0 0 9 9]/Resources<</XObject<</F {} 0 R>>>>/Length 60>>stream\n{marks}\nendstream endobj\n",
            number + 1
        )
    };
    let pages = "1 0 obj<</Type/Catalog/Pages 2 0 R>>endobj 2 0 obj<</Type/Pages/Count 1/Kids[3 0 R]>>endobj\n\
                 3 0 obj<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]/Resources<</XObject<</F 5 0 R>>>>/Contents 4 0 R>>endobj\n";
    desk.write(
        "bomb.pdf",
        format!("%PDF-1.4\n{pages}{}trailer<</Root 1 0 R>>\n%%EOF\n", (4..20).map(form).collect::<String>()),
    );
    desk.write("good.pdf", pdf(&["1 0 0"]));
    desk.show("reader");
    let reader = desk.containers();
    desk.choose("bomb.pdf");
    desk.keys("ctrl+o");
    let is_busy = |pid: &i32| process::status(*pid, "State").is_some_and(|state| state.starts_with('R'));
    eventually("a child at work", || {
        desk.containers().into_iter().filter(|pid| !reader.contains(pid)).find(is_busy)
    });
    desk.reader.expect_tabs(&["*bomb.pdf"]);
    eventually("it to be ended", || {
        std::thread::sleep(std::time::Duration::from_secs(1));
        (!desk.containers().iter().any(is_busy)).then_some(())
    });
    desk.still_canvas().keep("reader-bomb");
    desk.choose("good.pdf");
    desk.keys("ctrl+o");
    desk.screen.wait_for("the other document", |picture| picture.count(RED) > 40_000);
    assert!(process::is_alive(reader[0]));
}

#[test]
fn sheets_computes_formulas_and_opens_and_saves_xlsx() {
    let mut desk = Desk::new(&["sheets"]);
    desk.show("sheets");
    desk.type_text("Item\tCost\n");
    desk.keys("Home");
    desk.type_text("Tea\t4.5\n");
    desk.keys("Home");
    desk.type_text("Café\t12\n=SUM(B2:B3)*2\n");
    // A formula that is pasted follows its move.
    desk.keys("Up ctrl+c");
    desk.expect_clipboard("33");
    desk.keys("Right ctrl+v Up 7 Return ctrl+Home shift+Right ctrl+b ctrl+a ctrl+c");
    let table = "Item\tCost\t\nTea\t4.5\t\nCafé\t12\t7\n\t33\t14";
    desk.expect_clipboard(table);
    desk.choose("budget.xlsx");
    desk.keys("ctrl+s");
    desk.reader.expect_tabs(&["*budget.xlsx"]);
    desk.screen.picture().keep("sheets");
    let sheet = || {
        Command::new("unzip")
            .arg("-p")
            .arg(desk.path("budget.xlsx"))
            .arg("xl/worksheets/sheet1.xml")
            .run()
            .text()
    };
    assert!(sheet().contains("<f>SUM(B2:B3)*2</f><v>33</v>"), "{}", sheet());
    desk.keys("ctrl+Home Down Right 8 Return");
    eventually("it to save by itself", || sheet().contains("<v>40</v>").then_some(()));

    desk.keys("ctrl+n");
    desk.type_text("draft\n");
    desk.reader.expect_tabs(&["*Untitled.xlsx •"]);
    desk.quit();
    desk.start(&[]);
    desk.show("sheets");
    desk.keys("ctrl+c");
    desk.expect_clipboard("draft");
    desk.keys("ctrl+o");
    desk.screen
        .wait_for("the question about the draft", |picture| picture.at(900, 600) != 0xffffff)
        .keep("sheets-question");
    desk.keys("Tab Tab Return");
    desk.reader.expect_tabs(&["*budget.xlsx"]);
    desk.keys("ctrl+a ctrl+c");
    desk.expect_clipboard(&table.replace("4.5", "8").replace("33", "40"));
}

#[test]
fn paint_opens_and_saves_png_and_keeps_its_picture() {
    let mut desk = Desk::new(&["paint"]);
    Picture { width: 300, height: 200, pixels: vec![BLUE; 60_000] }.save(&desk.path("sea.png"));
    desk.show("paint");
    desk.choose("sea.png");
    desk.keys("ctrl+o");
    desk.expect_pixel((299, 339), BLUE);
    desk.input("mousemove 50 240 mousedown 1 mousemove 250 240 mouseup 1 mousemove 900 700 key ctrl+s");
    let saved = eventually("the file", || {
        Some(Picture::load(&desk.path("sea.png"))).filter(|picture| picture.at(150, 100) == 0x1c1c1c)
    });
    assert_eq!((saved.width, saved.height, saved.at(150, 150)), (300, 200, BLUE));
    desk.quit();
    desk.start(&[]);
    desk.show("paint");
    assert_eq!(desk.expect_pixel((150, 240), 0x1c1c1c).at(150, 290), BLUE);
}

#[test]
fn bricks_plays_with_sound_and_pauses_when_hidden() {
    let mut desk = Desk::bare(&["bricks"], "1100x760");
    let speakers = Speakers::start(&mut desk);
    desk.show("bricks");
    let (bat, lowest_row) = (0x99c1f1, 0xc061cb);
    desk.input("mousemove 300 600");
    let wall = desk.expect_pixel((300, 720), bat).count(lowest_row);
    desk.keys("space");
    desk.screen
        .wait_for("a brick to break", |picture| (1..wall - 1000).contains(&picture.count(lowest_row)))
        .keep("bricks");
    eventually("its sound", || (speakers.count(|sample| sample.unsigned_abs() > 1000) > 2000).then_some(()));
    desk.reader.find("Mute tab");
    desk.keys("ctrl+t ctrl+w");
    eventually("the game to stand still", || {
        let before = desk.screen.picture();
        std::thread::sleep(std::time::Duration::from_millis(200));
        (before.count(bat) > 0 && before == desk.screen.picture()).then_some(())
    });
}

#[test]
fn eguis_own_demo_runs_unchanged_and_draws_the_same_in_parts_as_whole() {
    let desk = Desk::new(&["gallery"]);
    desk.show("gallery");
    let still = || {
        eventually("it to stand still", || {
            let before = desk.screen.picture();
            std::thread::sleep(std::time::Duration::from_millis(400));
            Some(before).filter(|before| *before == desk.screen.picture())
        })
    };
    let first = still();
    let differing = |one: &Picture, other: &Picture| {
        one.pixels.iter().zip(&other.pixels).skip(96 * 1100).filter(|(one, other)| one != other).count()
    };
    desk.drag((200, 150), (330, 260), || differing(&first, &desk.screen.picture()) > 20_000);
    desk.input("mousemove 800 20");
    let moved = still();
    moved.keep("gallery");
    assert!(differing(&first, &moved) > 20_000, "no window moved");
    // A new canvas has it draw everything.
    desk.input("search --name Picodesk windowsize --sync 1101 760");
    desk.screen.wait_for("the app at its new size", |picture| differing(&moved, picture) > 0);
    still();
    desk.input("search --name Picodesk windowsize --sync 1100 760");
    assert_eq!(differing(&moved, &still()), 0);
}
