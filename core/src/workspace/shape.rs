//! The shape form: [`Field::Node`] as a shorthand, one key at a time.

use super::{Field, Workspace};

/// The one key whose value holds commas. It is written last.
const RESERVED: &str = "reserved";
const FIRST_SHAPE: &str = "cores=32";

impl Workspace {
    /// The value of a key of the node's shape; empty if it has none, or the node is not a shape.
    pub fn shape_value(&self, key: &str) -> &str {
        settings(self.shape().unwrap_or_default())
            .find(|&(known, _)| known == key)
            .map_or("", |(_, value)| value)
    }

    /// Sets or, if the value is empty, removes a key of the shape. Any other node is replaced by a shape.
    pub fn set_shape_value(&mut self, key: &str, value: &str) {
        let value: String = value
            .chars()
            .filter(|&c| c.is_alphanumeric() || c == '-' || (c == ',' && key == RESERVED))
            .collect();
        let mut settings: Vec<(&str, &str)> = settings(self.shape().unwrap_or(FIRST_SHAPE)).collect();
        match settings.iter_mut().find(|(known, _)| *known == key) {
            Some(setting) => setting.1 = &value,
            None => settings.push((key, &value)),
        }
        // An empty `cores` stays, so that the text is still a shape.
        settings.retain(|&(key, value)| !value.is_empty() || key == "cores");
        settings.sort_by_key(|&(key, _)| key == RESERVED);
        let shape =
            settings.iter().map(|(key, value)| format!("{key}={value}")).collect::<Vec<_>>().join(",");
        self.put(Field::Node, &shape);
    }

    fn shape(&self) -> Option<&str> {
        self.node_name().filter(|name| name.contains('='))
    }
}

fn settings(shape: &str) -> impl Iterator<Item = (&str, &str)> {
    let (others, reserved) = match shape.split_once("reserved=") {
        Some((before, cpus)) if !cpus.contains('=') => (before, Some((RESERVED, cpus))),
        _ => (shape, None),
    };
    others.split(',').filter_map(|item| item.trim().split_once('=')).chain(reserved)
}
