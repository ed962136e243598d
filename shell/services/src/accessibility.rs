//! An app's accessibility tree, checked: it is a real tree, within the limits, and its text is only text.

use pico_profile::text;
use pico_services::Refusal;
use pico_services::accessibility::{self as wire, Head, MAX_DEPTH, MAX_NODES, role};
use std::collections::HashSet;

/// In characters.
const MAX_NAME: usize = 4096;

#[derive(Debug, Default)]
pub struct Tree {
    /// Each comes before its children.
    pub nodes: Vec<Node>,
    /// The ids of those with no parent.
    pub top: Vec<u32>,
}

#[derive(Debug)]
pub struct Node {
    /// Its selection is within its value.
    pub head: Head,
    pub name: String,
    pub value: String,
    /// Their ids.
    pub children: Vec<u32>,
}

impl Tree {
    pub fn parse(mut bytes: &[u8]) -> Result<Self, Refusal> {
        let mut tree = Self::default();
        let mut ids = HashSet::new();
        // The indices of the last node's ancestors, and its own.
        let mut path: Vec<usize> = Vec::new();
        while !bytes.is_empty() {
            let node = wire::Node::take(&mut bytes).ok_or(Refusal::Malformed)?;
            let Head { id, depth, .. } = node.head;
            if tree.nodes.len() == MAX_NODES || depth >= MAX_DEPTH {
                return Err(Refusal::Full);
            }
            if depth as usize > path.len() || !ids.insert(id) {
                return Err(Refusal::Malformed);
            }
            path.truncate(depth as usize);
            match path.last() {
                Some(&parent) => tree.nodes[parent].children.push(id),
                None => tree.top.push(id),
            }
            path.push(tree.nodes.len());
            tree.nodes.push(Node::clean(&node));
        }
        Ok(tree)
    }
}

impl Node {
    /// Each character of the value stays one character, so that the app and the screen reader count alike.
    fn clean(node: &wire::Node<'_>) -> Self {
        let shown = |letter: char| match letter {
            _ if node.head.role == role::PASSWORD => '•',
            '\n' | '\t' => letter,
            _ if letter.is_control() => ' ',
            _ => letter,
        };
        let value: String = node.value.chars().map(shown).collect();
        let length = value.chars().count() as u32;
        let head =
            Head { anchor: node.head.anchor.min(length), caret: node.head.caret.min(length), ..node.head };
        Self { head, name: text::one_line(node.name, MAX_NAME), value, children: Vec::new() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each node is its id and its depth.
    fn parse(nodes: impl IntoIterator<Item = (u32, u32)>) -> Result<Tree, Refusal> {
        let mut bytes = Vec::new();
        for (id, depth) in nodes {
            let head = Head { id, depth, caret: 99, ..Head::default() };
            wire::Node { head, name: "", value: "a\x1bé" }.encode(|piece| bytes.extend(piece));
        }
        Tree::parse(&bytes)
    }

    #[test]
    fn depths_give_each_node_its_parent() {
        let tree = parse([(7, 0), (8, 1), (9, 2), (10, 1), (11, 0)]).unwrap();
        assert_eq!((&tree.top, &tree.nodes[0].children), (&vec![7, 11], &vec![8, 10]));
        assert_eq!((tree.nodes[0].value.as_str(), tree.nodes[0].head.caret), ("a é", 3));
    }

    #[test]
    fn what_is_no_tree_is_refused() {
        assert_eq!(parse([(1, 0), (1, 1)]).err(), Some(Refusal::Malformed));
        assert_eq!(parse([(1, 0), (2, 2)]).err(), Some(Refusal::Malformed));
    }

    #[test]
    fn a_tree_past_a_limit_is_refused() {
        assert_eq!(parse((0..=MAX_DEPTH).map(|depth| (depth, depth))).err(), Some(Refusal::Full));
        assert_eq!(parse((0..=MAX_NODES as u32).map(|id| (id, 0))).err(), Some(Refusal::Full));
    }
}
