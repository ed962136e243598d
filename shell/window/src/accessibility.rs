//! Puts each app's controls into the window's accessibility tree, inside a node that has the app's label as its name.

use crate::App;
use crate::input::Input;
use crate::panes::Pane;
use egui::accesskit::{
    Action, ActionData, ActionRequest, Affine, Node, NodeId, Rect, Role, TextDirection, TextPosition,
    TextSelection, Toggled, TreeUpdate,
};
use pico_services::accessibility::{MAX_NODES, role, state};
use pico_services::display::{Event, Size};
use pico_shell_services::accessibility as checked;
use std::collections::HashMap;
use std::sync::{Arc, Weak};

/// By the numbers of [`role`]. None is a role that the window's own tabs or windows have.
const ROLES: [Role; 21] = [
    Role::GenericContainer,
    Role::Label,
    Role::Button,
    Role::Link,
    Role::CheckBox,
    Role::RadioButton,
    Role::TextInput,
    Role::MultilineTextInput,
    Role::PasswordInput,
    Role::Terminal,
    Role::Document,
    Role::Image,
    Role::Slider,
    Role::ComboBox,
    Role::ProgressIndicator,
    Role::List,
    Role::ListItem,
    Role::Menu,
    Role::MenuItem,
    Role::Dialog,
    Role::Heading,
];

#[derive(Default)]
pub struct AppTrees {
    shown: Vec<Grafted>,
    last_slot: u16,
}

/// One app's tree, as AccessKit's nodes.
struct Grafted {
    app: Weak<dyn App>,
    tree: Arc<checked::Tree>,
    /// The top of its nodes' ids. It is never the app's choice, so no app can name another's node, or the window's.
    slot: u16,
    size: Size,
    nodes: Vec<(NodeId, Node)>,
    /// For each line of text, the character of its value at which it begins.
    line_starts: HashMap<NodeId, usize>,
    focus: Option<NodeId>,
}

impl AppTrees {
    pub fn add_to(&mut self, update: &mut TreeUpdate, panes: &[Pane], input: &Input, scale: f32) {
        let mut earlier = std::mem::take(&mut self.shown);
        for pane in panes.iter().filter(|pane| pane.has_canvas() && !pane.rect.is_empty()) {
            let Some(tree) = &pane.view.tree else { continue };
            let size = pane.canvas_size();
            let grafted =
                match earlier.extract_if(.., |old| old.app.ptr_eq(&Arc::downgrade(&pane.app))).next() {
                    Some(old) if Arc::ptr_eq(&old.tree, tree) && old.size == size => old,
                    Some(old) => Grafted::new(pane, tree, old.slot, size),
                    None => {
                        self.last_slot = self.last_slot.wrapping_add(1);
                        Grafted::new(pane, tree, self.last_slot, size)
                    }
                };
            let (id, frame) = grafted.frame(pane, scale);
            if let Some((_, root)) =
                update.nodes.iter_mut().find(|(id, _)| *id == egui::accesskit_root_id().accesskit_id())
            {
                root.push_child(id);
                update.nodes.push((id, frame));
                update.nodes.extend_from_slice(&grafted.nodes);
                if input.has_keyboard(pane) {
                    update.focus = grafted.focus.unwrap_or(id);
                }
            }
            self.shown.push(grafted);
        }
    }

    /// Returns the app whose node a screen reader acts on, with the event for it.
    pub fn event_for(&self, request: &ActionRequest) -> Option<(Arc<dyn App>, Event)> {
        let grafted = self
            .shown
            .iter()
            .find(|grafted| grafted.nodes.iter().any(|(id, _)| *id == request.target_node))?;
        let offset = |position: &TextPosition| {
            i32::try_from(grafted.line_starts.get(&position.node)? + position.character_index).ok()
        };
        let event = Event { code: request.target_node.0 as u32, ..Event::default() };
        let event = match (request.action, &request.data) {
            (Action::Click, _) => Event { kind: Event::NODE_PRESS, ..event },
            (Action::Focus, _) => Event { kind: Event::NODE_FOCUS, ..event },
            (
                Action::SetTextSelection,
                Some(ActionData::SetTextSelection(TextSelection { anchor, focus })),
            ) => Event { kind: Event::NODE_SELECT, x: offset(anchor)?, y: offset(focus)?, ..event },
            _ => return None,
        };
        Some((grafted.app.upgrade()?, event))
    }
}

impl Grafted {
    fn new(pane: &Pane, tree: &Arc<checked::Tree>, slot: u16, size: Size) -> Self {
        let app = Arc::downgrade(&pane.app);
        let mut this = Self {
            app,
            tree: tree.clone(),
            slot,
            size,
            nodes: Vec::new(),
            line_starts: HashMap::new(),
            focus: None,
        };
        for node in &tree.nodes {
            this.add(node);
        }
        this
    }

    /// `part` is 0 for the app's node itself, and counts its lines of text from 1.
    fn id(&self, node: u32, part: u16) -> NodeId {
        NodeId(u64::from(self.slot) << 48 | u64::from(part) << 32 | u64::from(node))
    }

    /// The node around the app's. egui's tree is in points, and the app's in its canvas's pixels.
    fn frame(&self, pane: &Pane, scale: f32) -> (NodeId, Node) {
        let mut frame = Node::new(Role::EmbeddedObject);
        frame
            .set_label(format!("App {}", pane.view.facts.first().map_or(&pane.view.name, |fact| &fact.text)));
        let corner = (f64::from(pane.rect.x), f64::from(pane.rect.y));
        let to_window = Affine::translate(corner) * Affine::scale(pane.stretch.factor().into());
        frame.set_transform(Affine::scale(f64::from(scale).recip()) * to_window);
        frame.set_bounds(Rect::new(0.0, 0.0, self.size.width.into(), self.size.height.into()));
        frame.set_children(self.tree.top.iter().map(|&top| self.id(top, 0)).collect::<Vec<_>>());
        (self.id(0, u16::MAX), frame)
    }

    fn add(&mut self, source: &checked::Node) {
        let head = &source.head;
        let has = |bit: u32| head.states & bit != 0;
        let role = ROLES.get(head.role as usize).copied().filter(|_| head.role != role::GROUP);
        let mut node = Node::new(role.unwrap_or(if source.name.is_empty() {
            Role::GenericContainer
        } else {
            Role::Group
        }));
        let bounds = head.bounds.clipped(self.size);
        let bounds = Rect::new(
            bounds.x.into(),
            bounds.y.into(),
            (bounds.x + bounds.width).into(),
            (bounds.y + bounds.height).into(),
        );
        node.set_bounds(bounds);
        node.set_label(&*source.name);
        node.set_children(source.children.iter().map(|&child| self.id(child, 0)).collect::<Vec<_>>());
        match head.role {
            role::LABEL => node.set_value(&*source.name),
            role::TEXT_FIELD..=role::DOCUMENT => self.add_text(&mut node, source, bounds),
            role::CHECK_BOX | role::RADIO_BUTTON => node.set_toggled(has(state::ON).into()),
            role::LIST_ITEM => node.set_selected(has(state::ON)),
            role::BUTTON if has(state::ON) => node.set_toggled(Toggled::True),
            _ if !source.value.is_empty() => node.set_description(&*source.value),
            _ => {}
        }
        for (bit, action) in [(state::PRESSABLE, Action::Click), (state::FOCUSABLE, Action::Focus)] {
            if has(bit) {
                node.add_action(action);
            }
        }
        if has(state::DISABLED) {
            node.set_disabled();
        }
        if has(state::FOCUSED) {
            self.focus = Some(self.id(head.id, 0));
        }
        self.nodes.push((self.id(head.id, 0), node));
    }

    /// AccessKit takes a text as one node for each line. Past the limit of nodes, the rest of a text is one line.
    fn add_text(&mut self, node: &mut Node, source: &checked::Node, bounds: Rect) {
        let room = MAX_NODES.saturating_sub(self.line_starts.len());
        let mut rest = source.value.as_str();
        let mut lines = Vec::new();
        while let Some(end) = rest.find('\n').filter(|_| lines.len() < room) {
            lines.push(&rest[..=end]);
            rest = &rest[end + 1..];
        }
        lines.push(rest);

        let first = TextPosition { node: self.id(source.head.id, 1), character_index: 0 };
        let mut selection = TextSelection { anchor: first, focus: first };
        let mut start = 0;
        for (part, line) in (1..).zip(lines) {
            let id = self.id(source.head.id, part);
            for (position, offset) in
                [(&mut selection.anchor, source.head.anchor), (&mut selection.focus, source.head.caret)]
            {
                if let Some(character_index) = (offset as usize).checked_sub(start) {
                    *position = TextPosition { node: id, character_index };
                }
            }
            node.push_child(id);
            self.nodes.push((id, line_node(line, bounds)));
            self.line_starts.insert(id, start);
            start += line.chars().count();
        }
        node.set_text_selection(selection);
        node.add_action(Action::SetTextSelection);
    }
}

fn line_node(line: &str, bounds: Rect) -> Node {
    let mut node = Node::new(Role::TextRun);
    node.set_value(line);
    node.set_bounds(bounds);
    node.set_text_direction(TextDirection::LeftToRight);
    node.set_character_lengths(line.chars().map(|letter| letter.len_utf8() as u8).collect::<Vec<_>>());
    let with_previous = line.chars().zip(std::iter::once(' ').chain(line.chars()));
    let word_starts = (0..=u8::MAX)
        .zip(with_previous)
        .filter(|(_, (letter, before))| before.is_whitespace() && !letter.is_whitespace());
    node.set_word_starts(word_starts.map(|(index, _)| index).collect::<Vec<_>>());
    node
}
