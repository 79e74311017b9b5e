//! The node view: presets, a shape form, pastes, and the comparison of many probes.

use std::rc::Rc;

use rankplan_core::node::preset_names;
use rankplan_core::workspace::{Field, Sample, Workspace};
use yew::prelude::*;

use crate::app::{Nodes, ViewProps};
use crate::browser;
use crate::store::{Action, Store, dispatching, use_store};
use crate::widgets::{Controls, ReportView, button, part_of, problem, sample};

/// The keys of a shape, with their labels and what they default to.
const SHAPE: [(&str, &str, &str); 9] = [
    ("sockets", "Sockets", "1"),
    ("cores", "Cores in all", "32"),
    ("threads", "Threads a core", "1"),
    ("gpus", "GPUs", "0"),
    ("numa", "NUMA nodes", "one a socket"),
    ("l3", "Cores an L3", "unknown"),
    ("siblings", "Thread numbers", "adjacent, offset"),
    ("vendor", "GPU maker", "nvidia, amd"),
    ("reserved", "Reserved CPUs", "0-3,88-91"),
];

/// The choice of node in the other views.
pub fn chooser(store: &Store, controls: Controls<'_>, nodes: &Nodes) -> Html {
    let mut choices: Vec<(&str, &str)> = preset_names().map(|name| (name, name)).collect();
    match store.workspace.node_name() {
        Some(name) if preset_names().any(|preset| preset == name) => {}
        Some("") => choices.insert(0, ("", "none")),
        Some(name) => choices.push((name, "your shape")),
        None => choices.push(("", "your description")),
    }
    let summary = (*nodes.0)
        .as_ref()
        .ok()
        .map(|cluster| cluster.only_node().map_or("several probes".to_owned(), |node| node.summary()));
    html! {
        <div>
            {controls.choice(Field::Node, "Node", &choices)}
            <p class="faint small">
                <span class="line">{summary}</span>
                <button class="link" onclick={dispatching(store, |_| Action::Show(Field::View, "node".to_owned()))}>{"Describe yours"}</button>
            </p>
        </div>
    }
}

#[component]
pub fn View(ViewProps { nodes }: &ViewProps) -> Html {
    let store = use_store();
    let report = use_memo(nodes.clone(), |nodes| {
        let cluster = (*nodes.0).as_ref().ok()?;
        Some(Rc::new(cluster.only_node().map_or_else(|| cluster.report(), |node| node.report())))
    });
    let name = store.workspace.node_name();
    let error = (*nodes.0).as_ref().err();
    let preset = |preset: &'static str| {
        let onclick = dispatching(&store, move |_| Action::set(Field::Node, preset));
        html! { <button aria-pressed={(name == Some(preset)).to_string()} {onclick}>{preset}</button> }
    };
    let key = |&(key, label, usual): &(&'static str, &str, &'static str)| {
        part_of(&store, key, label, usual, store.workspace.shape_value(key), Workspace::set_shape_value)
    };
    let is_shape = name.is_some_and(|name| name.contains('=') && !name.contains(' '));
    let is_preset = name.is_some_and(|name| preset_names().any(|preset| preset == name));
    let pasted = if is_shape || is_preset { "" } else { store.get(Field::Node) };
    let file = (*nodes.0).as_ref().ok().and_then(|cluster| cluster.only_node().cloned());
    html! {
        <div class="columns wide">
            <section class="panel stack" aria-label="Describe the node">
                <h2>{"A preset"}</h2>
                <div class="presets">{for preset_names().map(preset)}</div>
                <h2>{"Or a shape"}</h2>
                <div class="fields four">{for SHAPE.iter().map(key)}</div>
                if let Some(error) = error.filter(|_| is_shape) {
                    <div role="alert">{problem(error)}</div>
                }
                <h2>{"Or what its tools print"}</h2>
                {Controls::new(&store, error.filter(|_| !is_shape)).area_showing(
                    Field::Node,
                    pasted,
                    "lscpu, nvidia-smi topo -m, numactl -H, rocm-smi --showtopo, hwloc or NCCL XML, or probes",
                    "Several parts of one machine are merged.\nProbes of several hosts are compared.",
                    12,
                )}
                <div class="row">
                    {sample(&store, "Try a sample paste", Sample::NodePaste)}
                    {sample(&store, "Try sample probes", Sample::Probes)}
                </div>
            </section>
            if let Some(report) = &*report {
                <section class="panel stack" aria-label="What was understood">
                    <div class="row">
                        <h2 class="rest">{"What was understood"}</h2>
                        if let Some(node) = file {
                            {button("Download node.json", Callback::from(move |_| browser::download("node.json", (node.to_json() + "\n").as_bytes())))}
                        }
                        <button class="primary" onclick={dispatching(&store, |_| Action::Show(Field::View, String::new()))}>{"Plan on it"}</button>
                    </div>
                    <ReportView report={report.clone()} />
                </section>
            }
        </div>
    }
}
