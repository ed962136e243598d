//! The dialog that asks before unsaved work is lost. Its words are the shell's, so no app can keep the user in it.

use crate::tabs::{Action, Answer, Departure, Question};
use crate::{Suspension, UnsavedWork};
use egui::{Button, Event, Frame, Id, Key, Label, Modal, RichText, Ui};

const WIDTH: f32 = 440.0;
/// More apps than this are only counted, so that the buttons stay in a small window.
const MAX_LISTED: usize = 3;

pub fn show(ui: &Ui, question: &Question) -> Option<Action> {
    let modal = Modal::new(Id::new("question")).frame(Frame::popup(ui.style()).inner_margin(20));
    let answer = modal.show(ui.ctx(), |ui| contents(ui, question)).inner;
    let is_dismissed = ui.input(|input| input.key_pressed(Key::Escape));
    if is_dismissed { Some(Action::Answer(Answer::Stay)) } else { answer.map(Action::Answer) }
}

fn contents(ui: &mut Ui, question: &Question) -> Option<Answer> {
    let (heading, go_ahead) = match question.departure {
        Departure::Close(_) => ("Close this tab? It has unsaved work.", "Close anyway"),
        Departure::Reload(_) => ("Reload this app? Its unsaved work will be lost.", "Reload anyway"),
        Departure::CloseWindow => ("Close this window? It has unsaved work.", "Close anyway"),
        Departure::Quit => ("Quit? Some unsaved work may be lost.", "Quit anyway"),
    };
    ui.set_width(WIDTH);
    ui.add(Label::new(RichText::new(heading).heading().strong()).wrap());
    for work in question.work.iter().take(MAX_LISTED) {
        ui.add_space(6.0);
        ui.add(Label::new(&work.title).truncate());
        ui.add(Label::new(RichText::new(describe(work, question.departure)).weak()).wrap());
    }
    if question.work.len() > MAX_LISTED {
        ui.weak(format!("And {} more.", question.work.len() - MAX_LISTED));
    }
    ui.add_space(12.0);
    ui.horizontal(|ui| buttons(ui, go_ahead)).inner
}

fn describe(work: &UnsavedWork, departure: Departure) -> String {
    let name = &work.name;
    match &work.suspension {
        Suspension::Failed(cause) if departure == Departure::Quit => {
            format!("{name} can't be suspended: {cause}.")
        }
        Suspension::UnderWay if departure == Departure::Quit => format!("{name} is still being suspended."),
        _ => name.clone(),
    }
}

fn buttons(ui: &mut Ui, go_ahead: &str) -> Option<Answer> {
    let stay = ui.button("Cancel");
    let leave = ui.add(Button::new(RichText::new(go_ahead).color(ui.visuals().error_fg_color)));
    if stay.clicked() {
        return Some(Answer::Stay);
    } else if leave.clicked() {
        return Some(Answer::Leave);
    }
    // Someone who types on without looking up must not reach the other button by Tab, a word and Enter.
    let has_typed = ui.input(|input| input.events.iter().any(|event| matches!(event, Event::Text(_))));
    let focused = ui.memory(|memory| memory.focused());
    if focused != Some(stay.id) && (has_typed || focused != Some(leave.id)) {
        stay.request_focus();
        ui.ctx().request_repaint();
    }
    None
}
