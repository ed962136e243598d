//! One app inside another's tab.

use crate::desk::Desk;
use crate::puppet::{COLOUR, DENIED, Puppet};
use pico_e2e::process::{Run, eventually};
use pico_services::display::Event;

/// Until the frame has been still for long enough to take it.
pub fn click_in(desk: &Desk, frame: &mut Puppet, at: (i32, i32)) -> Event {
    eventually("the frame to take a click", || {
        desk.click(at);
        frame.events().into_iter().find(|event| event.kind == Event::POINTER_DOWN)
    })
}

#[test]
fn neither_app_sees_the_others_input_or_draws_in_its_place_and_the_label_names_both() {
    let desk = Desk::new(&["puppet"]);
    desk.pack_puppet("inner");
    let mut outer = desk.puppet("puppet");
    outer.does(&format!("embed 600,100,300,200 {}", desk.puppet_link("inner")));
    let mut inner = Puppet::accept(&desk.listener);
    assert_eq!(inner.ask("surroundings"), r#"false Some("pico://demo.test/puppet")"#);
    inner.does("fill 00ff00");
    outer.does("fill 0000ff");
    let picture = desk.expect_pixel((599, 196), 0x0000ff);
    assert_eq!((picture.at(600, 196), picture.count(0x00ff00)), (0x00ff00, 300 * 200));
    desk.reader.find("demo.test/puppet · verified by DNSSEC");
    desk.reader.find("Embeds demo.test/inner · verified by DNSSEC");

    assert!(matches!(click_in(&desk, &mut inner, (610, 216)), Event { x: 10, y: 20, .. }));
    desk.type_text("secret.");
    assert_eq!(inner.sentence(), "secret.");
    assert!(
        outer.events().iter().all(|event| matches!(
            event,
            Event { kind: Event::FOCUS | Event::POINTER_LEAVE, x: 0, y: 0, .. }
        ) || event.kind == Event::POINTER_MOVE && event.x < 600)
    );
    assert_eq!(outer.ask("copy 1 x"), DENIED, "a press in the frame is not the outer app's");
    desk.click((100, 500));
    desk.type_text("other.");
    assert_eq!(outer.sentence(), "other.");
    assert!(
        inner
            .events()
            .iter()
            .all(|event| matches!(event.kind, Event::FOCUS | Event::POINTER_LEAVE | Event::KEY_UP))
    );
    assert_eq!(inner.ask(&format!("embed 0,0,100,100 {}", desk.puppet_link("inner"))), DENIED);

    outer.does("dismiss");
    inner.ends();
    desk.expect_pixel((700, 250), 0x0000ff);
}

#[test]
fn a_frame_is_shown_whole_or_not_at_all_and_takes_no_click_as_it_moves() {
    let desk = Desk::new(&["puppet"]);
    let (mut outer, link) = (desk.puppet("puppet"), desk.puppet_link("puppet/inner"));
    outer.does(&format!("embed 900,500,4294967295,4294967295 {link}"));
    let mut inner = Puppet::accept(&desk.listener);
    assert_eq!(inner.ask("size"), "Size { width: 200, height: 164, scale: 100 }");
    inner.does("fill 00ff00");
    outer.does("move 0 100,100,95,300");
    desk.screen.wait_for("a sliver to be hidden", |picture| picture.count(0x00ff00) == 0);

    // It keeps moving while the clicks come.
    outer.does("move 0 100,100,300,300");
    desk.expect_pixel((300, 300), 0x00ff00);
    let mut clicks = desk
        .join(
            std::process::Command::new("xdotool")
                .args("mousemove 250 350 sleep 0.2 click --repeat 3 1".split(' ')),
        )
        .start();
    (100..)
        .take_while(|_| clicks.child.try_wait().unwrap().is_none())
        .for_each(|x| outer.does(&format!("move 0 {},100,300,300", 100 + x % 97)));
    assert!(inner.events().iter().all(|event| event.kind != Event::POINTER_DOWN));
    click_in(&desk, &mut inner, (250, 350));

    outer.does("embed 200,200,400,400 demo.test/absent");
    outer.does("embed 700,0,400,400 demo.test/absent");
    desk.reader.find("This link can't be opened");
    let picture = desk.screen.wait_for("the frame's own page", |picture| picture.at(1095, 490) != COLOUR);
    assert_eq!(picture.at(590, 690), COLOUR, "one that would lie over another is hidden");
    picture.keep("frames");
    assert_ne!(outer.ask(&format!("embed 0,0,100,100 {link}")), "done", "three is the limit");
    outer.does("dismiss");
    let opened = (0..40).take_while(|_| {
        outer.ask("embed 0,0,100,100 demo.test/absent") == "done" && outer.ask("dismiss") == "done"
    });
    assert!(opened.count() < 40, "frames can be opened without end");
}

#[test]
fn an_app_with_no_network_can_embed_nothing() {
    let desk = Desk::new(&["puppet"]);
    let mut app = desk.puppet("puppet");
    // Only the file changes, so that the puppet keeps its socket.
    desk.picodesk(["apps", "network", "demo.test/puppet", "internet"]).run().succeeded();
    let file = std::fs::read_dir(desk.path("home/permissions")).unwrap().next().unwrap().unwrap().path();
    std::fs::write(file, r#"{"format":1,"network":"off"}"#).unwrap();
    assert_eq!(app.ask("embed 0,0,100,100 demo.test/puppet"), DENIED);
}
