//! Files that users stored with a release must open whole in every later one. The fixtures never change.

use std::fs;

use serde_json::Value;

use crate::support::{rankplan, repository};

fn fixture(name: &str) -> Value {
    serde_json::from_str(&fs::read_to_string(repository(&format!("tests/data/{name}"))).unwrap()).unwrap()
}

/// Later releases may add fields, but must keep each that was stored.
#[track_caller]
fn assert_kept(stored: &Value, read: &Value) {
    match (stored, read) {
        (Value::Object(fields), _) => fields.iter().for_each(|(name, value)| assert_kept(value, &read[name])),
        (Value::Array(items), Value::Array(others)) if items.len() == others.len() => {
            items.iter().zip(others).for_each(|(item, other)| assert_kept(item, other));
        }
        _ => assert_eq!(stored, read),
    }
}

#[test]
fn a_node_file_of_version_1_opens_whole() {
    assert_kept(&fixture("v1/node.json"), &rankplan("node v1/node.json --format json").json());
}

#[test]
fn a_plan_file_of_version_1_opens_whole() {
    let (stored, read) = (fixture("v1/plan.json"), rankplan("check v1/plan.json --format json").json());
    // `check` gives its own findings in place of the planner's.
    for (field, value) in stored.as_object().unwrap().iter().filter(|(field, _)| *field != "findings") {
        assert_kept(value, &read[field]);
    }
}
