//! A tree that the shell takes from an app has each node in one place, and text that is only text.

use pico_services::accessibility::{Head, Node, role};
use pico_shell_services::accessibility::Tree;

pub fn seeds() -> Vec<Vec<u8>> {
    let mut tree = Vec::new();
    for (id, depth, role) in [(1, 0, role::GROUP), (2, 1, role::PASSWORD), (3, 2, role::LABEL), (4, 0, 99)] {
        let head = Head { id, depth, role, caret: 2, ..Head::default() };
        Node { head, name: "é", value: "a\nb" }.encode(|piece| tree.extend(piece));
    }
    vec![tree]
}

pub fn run(input: &[u8]) -> bool {
    let Ok(tree) = Tree::parse(input) else { return false };
    let mut ids: Vec<u32> = tree.nodes.iter().map(|node| node.head.id).collect();
    let children = tree.nodes.iter().flat_map(|node| &node.children);
    let mut placed: Vec<u32> = tree.top.iter().chain(children).copied().collect();
    ids.sort_unstable();
    ids.dedup();
    placed.sort_unstable();
    assert_eq!(placed, ids);
    for node in &tree.nodes {
        assert!(!node.name.contains(char::is_control));
        assert!(node.value.chars().all(|letter| !letter.is_control() || "\n\t".contains(letter)));
        assert!(node.head.anchor.max(node.head.caret) as usize <= node.value.chars().count());
    }
    true
}
