//! Several windows, tabs that move between them, and an app in a window of its own.

use crate::desk::Desk;
use crate::puppet::{COLOUR, Puppet};
use pico_e2e::process::{Run, eventually};
use pico_e2e::screen::Xvfb;
use pico_services::display::Event;

/// Returns the windows' ids, in the order of these titles.
#[track_caller]
fn expect_windows(desk: &Desk, titles: &[&str]) -> Vec<u32> {
    eventually(&format!("the windows {titles:?}, which were {:?}", desk.windows()), || {
        let windows = desk.windows();
        let find = |title: &&str| windows.iter().find(|(_, other)| other == title).map(|(id, _)| *id);
        titles.iter().map(find).collect::<Option<Vec<_>>>().filter(|ids| ids.len() == windows.len())
    })
}

fn use_window(desk: &Desk, id: u32) {
    desk.input(&format!("windowraise {id} windowfocus --sync {id}"));
}

/// The puppets `one` and `two`, each in a window.
fn two_windows() -> (Desk, [Puppet; 2]) {
    let desk = Desk::new(&[]);
    let apps = ["one", "two"].map(|name| {
        desk.pack_puppet(name);
        desk.puppet(name)
    });
    desk.reader.expect_tabs(&["one", "*two"]);
    desk.input(
        "mousemove 330 20 mousedown 1 mousemove 335 60 sleep 0.1 mousemove 340 300 sleep 0.1 mouseup 1",
    );
    expect_windows(&desk, &["one", "two"]);
    (desk, apps)
}

#[test]
fn a_tab_that_is_dragged_out_runs_on_in_its_own_window() {
    let (desk, mut apps) = two_windows();
    for (id, app) in expect_windows(&desk, &["one", "two"]).into_iter().zip(&mut apps) {
        use_window(&desk, id);
        desk.type_text(&format!("{id}."));
        assert_eq!(app.sentence(), format!("{id}."));
    }
    desk.input("mousemove 100 20 click 3");
    desk.click(desk.reader.place("Move to the other window"));
    desk.reader.expect_tabs(&["one", "*two"]);
    expect_windows(&desk, &["two"]);
    apps[1].does("fill 123456");
}

#[test]
fn a_link_goes_to_the_window_that_has_its_app() {
    let (desk, _apps) = two_windows();
    use_window(&desk, expect_windows(&desk, &["one", "two"])[1]);
    desk.keys("ctrl+t");
    desk.type_text(&format!("{}\n", desk.puppet_link("one")));
    eventually("no second instance", || {
        (desk.reader.tabs().iter().filter(|tab| tab.ends_with("one")).count() == 1).then_some(())
    });
    assert_eq!(desk.containers().len(), 2);
}

#[test]
fn every_window_comes_back_after_a_quit() {
    let (mut desk, _apps) = two_windows();
    use_window(&desk, expect_windows(&desk, &["one", "two"])[0]);
    desk.quit();
    assert_eq!(desk.snapshots(), 2);
    desk.window = Some(desk.join(&mut desk.picodesk([""; 0])).start());
    expect_windows(&desk, &["one", "two"]);
    for mut app in [(); 2].map(|()| Puppet::accept(&desk.listener)) {
        app.until(Event::RESUME, 0u32);
    }
}

#[test]
fn an_app_from_the_menu_has_a_window_of_its_own_with_its_label() {
    let mut desk = Desk::bare(&["puppet", "notes"], Xvfb::WINDOW);
    desk.start(&[]);
    desk.show("notes");
    desk.quit();

    desk.join(&mut desk.picodesk(["--own-window", "--", &desk.puppet_link("puppet")])).run().succeeded();
    let mut app = Puppet::accept(&desk.listener);
    let id = expect_windows(&desk, &["puppet"])[0];
    desk.expect_pixel((500, 29), COLOUR).keep("own-window");
    desk.reader.find("demo.test/puppet · verified");
    assert!(desk.reader.tabs().is_empty());
    assert!(app.events().iter().all(|event| event.kind != Event::RESIZE));

    use_window(&desk, id);
    desk.keys("ctrl+w");
    desk.expect_no_window();
    desk.settle();
    desk.restart(&[], &["*Welcome to Notes"]);
}
