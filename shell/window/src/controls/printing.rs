//! Asks whether to print what an app has handed over.

use crate::Command;
use crate::panes::Pane;
use bytesize::ByteSize;
use egui::{Frame, Id, Key, Label, Modal, RichText, Ui};

const WIDTH: f32 = 440.0;

pub fn show(ui: &Ui, pane: &Pane) {
    let contents = |ui: &mut Ui| {
        ui.set_width(WIDTH);
        ui.add(Label::new(RichText::new("Print this document?").heading().strong()));
        let size = ByteSize(pane.view.print_job.unwrap_or(0));
        ui.add(
            Label::new(format!("{} has made a PDF of {size}, which your desktop will open.", pane.view.name))
                .wrap(),
        );
        ui.add_space(12.0);
        ui.horizontal(|ui| {
            [("Cancel", false), ("Print…", true)]
                .map(|(name, is_wanted)| ui.button(name).clicked().then_some(is_wanted))
        })
        .inner
    };
    let modal = Modal::new(Id::new("printing")).frame(Frame::popup(ui.style()).inner_margin(20));
    let answer = modal.show(ui.ctx(), contents).inner.into_iter().flatten().next();
    let dismissal = ui.input(|input| input.key_pressed(Key::Escape)).then_some(false);
    if let Some(is_wanted) = dismissal.or(answer) {
        pane.app.command(Command::Print(is_wanted));
        super::release_keyboard(ui.ctx());
    }
}
