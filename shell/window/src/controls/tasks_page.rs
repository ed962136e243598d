//! The page of what each tab uses now.

use super::lists;
use crate::{Chore, Overview, Task};
use bytesize::ByteSize;
use egui::{Align, Layout, Ui, WidgetInfo, WidgetType};
use std::time::{Duration, Instant};

const INTERVAL: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct TasksPage {
    measure_at: Option<Instant>,
    /// The id of a task with unsaved work, which the user has asked once to end.
    ending: Option<u64>,
}

impl TasksPage {
    pub fn show(&mut self, ui: &mut Ui, overview: &Overview) -> Option<Chore> {
        ui.weak(if overview.tasks.is_empty() {
            "No app is open."
        } else {
            "Memory is each app's own, without the files that apps share."
        });
        let mut chore = None;
        for task in overview.tasks.iter() {
            let row = |ui: &mut Ui| {
                ui.with_layout(Layout::right_to_left(Align::Center), |ui| self.show_task(ui, task)).inner
            };
            chore = ui.push_id(task.id, |ui| ui.horizontal(row).inner).inner.or(chore);
        }
        let now = Instant::now();
        let due = *self.measure_at.get_or_insert(now + INTERVAL);
        ui.ctx().request_repaint_after(due.saturating_duration_since(now));
        if chore.is_none() && due <= now {
            self.measure_at = None;
            return Some(Chore::MeasureTasks);
        }
        chore
    }

    fn show_task(&mut self, ui: &mut Ui, task: &Task) -> Option<Chore> {
        let is_warned = self.ending == Some(task.id);
        let name = if is_warned { "Lose its unsaved work" } else { "End" };
        let button = ui.button(name);
        button.widget_info(|| {
            WidgetInfo::labeled(WidgetType::Button, true, format!("{name} {}", task.place.name()))
        });
        let usage = task.usage.map_or("Not running".into(), |usage| {
            let network = usage.network / 1024.0;
            format!("CPU {:.0}%, {}, {network:.0} KiB/s", usage.cpu, ByteSize(usage.memory))
        });
        lists::row(ui, &task.place, false, Some(usage));
        if !button.clicked() || button.double_clicked() {
            return None;
        }
        self.ending = Some(task.id);
        (is_warned || !task.has_unsaved_work).then_some(Chore::EndTask(task.id))
    }
}
