//! What `--node` names: a file, a preset or a shorthand.

use std::path::Path;

use rankplan_core::node::{self, Node};
use rankplan_core::{Error, Result};

pub fn load(source: &str) -> Result<Node> {
    let path = Path::new(source);
    let is_preset = node::preset_names().any(|name| name == source);
    let looks_like_a_path = source == "-" || (source.contains(['/', '.']) && !source.contains('='));
    if !is_preset && (looks_like_a_path || path.exists()) {
        return crate::input::parse(path, Node::parse);
    }
    Node::named(source).map_err(|error| error.in_input("--node"))
}

/// The node that this process runs on.
pub fn this_machine() -> Result<Node> {
    Err(Error::new("no node was described").with_hint("pass --node with a preset, a file or a shape"))
}
