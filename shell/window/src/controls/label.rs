//! The label: who each app in the tab is, and how it is walled in.

use super::style::Palette;
use super::{Scene, icons};
use crate::{Fact, Tone};
use egui::{Color32, FontId, Rect, Sense, StrokeKind, Ui, WidgetInfo, WidgetType, vec2};

const PADDING: f32 = 8.0;
const GAP: f32 = 5.0;
const POINTER_LOCKED: &str = "Press Esc to free the pointer";

/// Returns the pane whose part the user clicked.
pub fn show(ui: &Ui, scene: &Scene<'_>) -> Option<usize> {
    let mut chips: Vec<(usize, Fact)> = Vec::new();
    for (index, pane) in scene.panes.iter().enumerate() {
        let embeds = |fact: &Fact| Fact { text: format!("Embeds {}", fact.text), ..fact.clone() };
        // A frame has the isolation of the app that it is in.
        let facts = pane.view.facts.iter().enumerate().filter(|(place, _)| index == 0 || *place != 1);
        chips.extend(
            facts.map(|(place, fact)| {
                (index, if index > 0 && place == 0 { embeds(fact) } else { fact.clone() })
            }),
        );
        chips.extend(pane.view.notice.iter().map(|notice| {
            (index, Fact { text: notice.clone(), brief: notice.clone(), tone: Tone::Warning })
        }));
        if scene.input.has_locked_pointer(pane) {
            chips.push((
                index,
                Fact { text: POINTER_LOCKED.into(), brief: POINTER_LOCKED.into(), tone: Tone::Warning },
            ));
        }
        if let Some(download) = pane.view.download {
            let text = format!("Fetching more of this app: {download}");
            chips.push((index, Fact { text, brief: download.to_string(), tone: Tone::Warning }));
        }
    }
    let (palette, row, font) = (Palette::of(ui), ui.max_rect(), FontId::proportional(13.5));
    let lay_out = |text: &str| ui.painter().layout_no_wrap(text.into(), font.clone(), Color32::PLACEHOLDER);
    let room = row.width() - chips.len() as f32 * (2.0 * PADDING + GAP);
    let (mut left, mut clicked) = (row.min.x + 2.0, None);
    for (number, ((index, fact), text)) in
        chips.iter().zip(fit(&chips, room, &|text| lay_out(text).size().x)).enumerate()
    {
        let (galley, (fill, ink)) = (lay_out(&text), palette.chip(fact.tone));
        let rect = Rect::from_min_size(
            egui::pos2(left, row.min.y + 1.0),
            vec2(galley.size().x + 2.0 * PADDING, row.height() - 2.0),
        );
        let response = ui.interact(rect, ui.id().with(("label", number)), Sense::click());
        response.widget_info(|| WidgetInfo::labeled(WidgetType::Button, true, &fact.text));
        ui.painter().rect_filled(rect, 7, fill);
        icons::highlight(ui, &response);
        // So that the user can tell when it is a frame that they are typing into.
        if *index > 0 && scene.input.has_keyboard(&scene.panes[*index]) {
            ui.painter().rect_stroke(rect, 7, (1.5, ink), StrokeKind::Inside);
        }
        ui.painter().galley(rect.center() - galley.size() / 2.0, galley, ink);
        left = rect.max.x + GAP;
        clicked = response.clicked().then_some(*index).or(clicked);
    }
    clicked
}

/// No chip is ever pushed out of sight: they turn brief, and then the longest lose their start, since it is the
/// end of a domain that says whose it is.
fn fit(chips: &[(usize, Fact)], room: f32, width: &dyn Fn(&str) -> f32) -> Vec<String> {
    let mut texts: Vec<_> = chips.iter().map(|(_, fact)| fact.text.clone()).collect();
    let is_crowded = |texts: &[String]| texts.iter().map(|text| width(text)).sum::<f32>() > room;
    for index in (0..texts.len()).rev() {
        if is_crowded(&texts) {
            texts[index].clone_from(&chips[index].1.brief);
        }
    }
    while is_crowded(&texts) {
        let Some(longest) =
            texts.iter_mut().filter(|text| text.chars().count() > 3).max_by_key(|text| text.len())
        else {
            break;
        };
        *longest = std::iter::once('…').chain(longest.chars().skip(3)).collect();
    }
    texts
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_crowded_label_keeps_every_chip_and_the_end_of_each_name() {
        let fact = |brief: &str| {
            (
                0,
                Fact {
                    text: format!("{brief} · verified by DNSSEC"), brief: brief.into(), tone: Tone::Good
                },
            )
        };
        let chips = [fact("bank.test.xxxxxxxxxxxxxxxxxxxx.evil.test/app"), fact("demo.test/reader")];
        let fitted = |room: f32| fit(&chips, room, &|text| text.chars().count() as f32);
        assert_eq!(fitted(200.0), [chips[0].1.text.clone(), chips[1].1.text.clone()]);
        assert_eq!(fitted(90.0), [chips[0].1.text.as_str(), "demo.test/reader"]);
        assert_eq!(fitted(36.0), ["…xxxxx.evil.test/app", "demo.test/reader"]);
    }
}
