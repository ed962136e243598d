//! Passes egui's description of its widgets to a screen reader, and what that asks for to egui.

use egui::Context;
use egui::accesskit::{
    Action, ActionData, ActionRequest, Node, NodeId, Role, TextPosition, TextSelection, Toggled, TreeId,
    TreeUpdate,
};
use pico_sdk::Event;
use pico_sdk::accessibility::{self as shell, Head, MAX_DEPTH, MAX_NODES, MAX_TREE, role, state};
use std::collections::BTreeMap;

#[derive(Default)]
pub struct Accessibility {
    /// What the shell was last given. `None` until it has been told that there is a tree to be had.
    told: Option<Vec<u8>>,
    /// By the ids that the shell has.
    widgets: BTreeMap<u32, Widget>,
}

struct Widget {
    id: NodeId,
    /// The nodes that hold its text, each with how many characters it has.
    runs: Vec<(NodeId, usize)>,
}

impl Accessibility {
    /// Returns what egui is to be told of the event.
    pub fn handle(&mut self, context: &Context, event: Event) -> Option<egui::Event> {
        if event.kind == Event::RESUME {
            self.told = None;
        }
        if event.kind == Event::SCREEN_READER && event.code == 1 {
            self.told = Some(Vec::new());
            context.enable_accesskit();
        } else if matches!(event.kind, Event::SCREEN_READER | Event::RESUME) {
            context.disable_accesskit();
        }
        let widget = self.widgets.get(&event.code)?;
        let (action, data) = match event.kind {
            Event::NODE_PRESS => (Action::Click, None),
            Event::NODE_FOCUS => (Action::Focus, None),
            Event::NODE_SELECT => {
                let selection =
                    TextSelection { anchor: widget.position(event.x)?, focus: widget.position(event.y)? };
                (Action::SetTextSelection, Some(ActionData::SetTextSelection(selection)))
            }
            _ => return None,
        };
        Some(egui::Event::AccessKitActionRequest(ActionRequest {
            action,
            target_tree: TreeId::ROOT,
            target_node: widget.id,
            data,
        }))
    }

    /// egui gives an update only while a screen reader wants one.
    pub fn update(&mut self, context: &Context, update: Option<TreeUpdate>) {
        let tree = match update {
            Some(update) => self.encode(context, &update),
            None if self.told.is_none() => Vec::new(),
            None => return,
        };
        if self.told.as_ref() != Some(&tree) {
            if let Err(error) = shell::set_tree(&tree)
                && !tree.is_empty()
            {
                eprintln!("The shell refused the description of the controls: {error}");
            }
            self.told = Some(tree);
        }
    }

    fn encode(&mut self, context: &Context, update: &TreeUpdate) -> Vec<u8> {
        let nodes: BTreeMap<NodeId, &Node> = update.nodes.iter().map(|(id, node)| (*id, node)).collect();
        let is_run = |id: &&NodeId| nodes.get(id).is_some_and(|node| node.role() == Role::TextRun);
        let mut tree = Vec::new();
        let mut waiting = vec![(egui::accesskit_root_id().accesskit_id(), 0)];
        self.widgets.clear();
        while let Some((id, depth)) = waiting.pop().filter(|_| self.widgets.len() < MAX_NODES) {
            // The shell's ids are shorter than egui's. A widget whose id is taken is left out.
            let short_id = id.0 as u32;
            let Some(node) =
                nodes.get(&id).filter(|_| depth < MAX_DEPTH && !self.widgets.contains_key(&short_id))
            else {
                continue;
            };
            let texts = node
                .children()
                .iter()
                .filter(is_run)
                .map(|run| (*run, nodes[run].value().unwrap_or_default()));
            let widget =
                Widget { id, runs: texts.clone().map(|(run, text)| (run, text.chars().count())).collect() };
            let text: String = texts.map(|(_, text)| text).collect();
            let selection = node.text_selection().map(|selection| [selection.anchor, selection.focus]);
            let [anchor, caret] = selection.map_or([0; 2], |ends| ends.map(|end| widget.offset(end)));
            let head =
                Head { id: short_id, depth, anchor, caret, ..head_of(context, node, id == update.focus) };
            let value = node.value().or(Some(text.as_str()).filter(|text| !text.is_empty()));
            let value = value
                .map(String::from)
                .or(node.numeric_value().map(|number| number.to_string()))
                .unwrap_or_default();
            let name = node.label().or(node.placeholder()).unwrap_or_default();
            let encoded = match head.role {
                role::LABEL => shell::Node { head, name: &value, value: "" },
                _ => shell::Node { head, name, value: &value[..value.floor_char_boundary(MAX_TREE / 2)] },
            };
            let before = tree.len();
            encoded.encode(|bytes| tree.extend_from_slice(bytes));
            if tree.len() > MAX_TREE {
                tree.truncate(before);
                break;
            }
            self.widgets.insert(short_id, widget);
            waiting.extend(
                node.children().iter().rev().filter(|child| !is_run(child)).map(|&child| (child, depth + 1)),
            );
        }
        tree
    }
}

impl Widget {
    fn offset(&self, position: TextPosition) -> u32 {
        let before: usize =
            self.runs.iter().take_while(|(run, _)| *run != position.node).map(|(_, length)| length).sum();
        (before + position.character_index) as u32
    }

    fn position(&self, offset: i32) -> Option<TextPosition> {
        let mut character_index = usize::try_from(offset).ok()?;
        let (&(last, last_length), others) = self.runs.split_last()?;
        for &(node, length) in others {
            if character_index < length {
                return Some(TextPosition { node, character_index });
            }
            character_index -= length;
        }
        Some(TextPosition { node: last, character_index: character_index.min(last_length) })
    }
}

/// Fills in the role, the states and the bounds.
fn head_of(context: &Context, node: &Node, is_focused: bool) -> Head {
    let role = match node.role() {
        Role::Label => role::LABEL,
        Role::Button | Role::ColorWell => role::BUTTON,
        Role::Link => role::LINK,
        Role::CheckBox => role::CHECK_BOX,
        Role::RadioButton => role::RADIO_BUTTON,
        Role::TextInput => role::TEXT_FIELD,
        Role::MultilineTextInput => role::TEXT_AREA,
        Role::PasswordInput => role::PASSWORD,
        Role::Image => role::IMAGE,
        Role::Slider | Role::SpinButton => role::SLIDER,
        Role::ComboBox => role::COMBO_BOX,
        Role::ProgressIndicator => role::PROGRESS_BAR,
        _ => role::GROUP,
    };
    let states = [
        (is_focused, state::FOCUSED),
        (node.supports_action(Action::Focus), state::FOCUSABLE),
        (node.supports_action(Action::Click), state::PRESSABLE),
        (node.is_disabled(), state::DISABLED),
        (node.toggled() == Some(Toggled::True), state::ON),
    ];
    let corner = |x: f64, y: f64| egui::pos2(x as f32, y as f32);
    let bounds =
        node.bounds().map(|rect| egui::Rect { min: corner(rect.x0, rect.y0), max: corner(rect.x1, rect.y1) });
    Head {
        role,
        states: states.iter().filter(|(holds, _)| *holds).map(|(_, bit)| bit).sum(),
        bounds: crate::pixels(context, bounds.unwrap_or(context.content_rect())),
        ..Head::default()
    }
}
