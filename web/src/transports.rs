//! The transports view: what UCX and NCCL will use, and the settings that change it.

use std::rc::Rc;

use rankplan_core::ucx::{self, Change, Transports};
use rankplan_core::workspace::{Field, Sample, Workspace};
use rankplan_core::{Result, printable};
use yew::prelude::*;

use crate::app::ViewProps;
use crate::node;
use crate::store::{Action, Store, dispatching, use_store};
use crate::widgets::{Controls, FindingList, ReportView, button, part_of, problem, sample, snippet, worded};

const VARIABLES: [(&str, &str); 5] = [
    ("UCX_TLS", "all"),
    ("UCX_NET_DEVICES", "all"),
    ("NCCL_SOCKET_IFNAME", "NCCL chooses"),
    ("NCCL_IB_HCA", "all"),
    ("NCCL_IB_DISABLE", "0"),
];
const FIELDS: &[Field] =
    &[Field::Devices, Field::UcxVersion, Field::Features, Field::Memory, Field::ErrorMode, Field::Overrides];

#[component]
pub fn View(props: &ViewProps) -> Html {
    let store = use_store();
    let dumped = use_memo(store.workspace.only(&[Field::Environment]), Workspace::dumped_variables);
    let computed = use_memo(
        (store.workspace.only(FIELDS), props.nodes.clone(), dumped.clone()),
        |(workspace, nodes, dumped)| {
            let variables = workspace.with_overrides(&(**dumped).clone().unwrap_or_default());
            let transports = workspace.transports(&nodes.0, &variables);
            (
                variables,
                transports.map(|transports| (Rc::new(transports.endpoint_report()), Rc::new(transports))),
            )
        },
    );
    let (variables, transports) = &*computed;
    let controls = Controls::new(&store, transports.as_ref().err());
    let variable = |&(name, usual): &(&'static str, &'static str)| {
        let write = |workspace: &mut Workspace, name: &str, value: &str| {
            workspace.set_variable(name, Some(value).filter(|value| !value.is_empty()))
        };
        part_of(&store, name, name, usual, variables.get(name).unwrap_or_default(), write)
    };
    let exports = ucx::exports(variables);
    let features = [("", "messages"), ("tag,rma", "and RMA"), ("tag,rma,atomics", "and RMA, atomics")];
    html! {
        <div class="columns wide">
            <section class="panel stack" aria-label="Settings">
                <div class="row">
                    <h2 class="rest">{"Settings"}</h2>
                    if !store.get(Field::Overrides).is_empty() {
                        {button("Back to the dump's", dispatching(&store, |_| Action::set(Field::Overrides, "")))}
                    }
                </div>
                if let Err(error) = &*dumped {
                    {problem(error)}
                }
                <div class="fields">{for VARIABLES.iter().map(variable)}{controls.text(Field::UcxVersion, "UCX version", "the paste's, or newest")}</div>
                <div class="fields four">
                    {controls.choice(Field::Features, "The program uses", &features)}
                    {controls.choice(Field::Memory, "Buffers", &[("", "host"), ("cuda", "CUDA"), ("rocm", "ROCm")])}
                    {controls.choice(Field::ErrorMode, "Peer failures", &[("", "not handled"), ("peer", "handled")])}
                </div>
                if !exports.is_empty() {
                    {snippet(&store, "Export lines", exports)}
                }
                <h2>{"Devices"}</h2>
                if store.get(Field::Devices).is_empty() {
                    {node::chooser(&store, controls, &props.nodes)}
                }
                {controls.area(Field::Devices, "The output of ucx_info -v -d, or a log with UCX's tables", "Without it, transports are inferred from the node.", 8)}
                <div class="row">{sample(&store, "Try a sample", Sample::Devices)}</div>
            </section>
            if let Ok((endpoints, transports)) = transports {
                <section class="panel stack" aria-label="Transports">
                    <p class="prose">{worded(&transports.introduction())}</p>
                    <FindingList findings={transports.findings().to_vec()} />
                    {ucx_table(&store, transports)}
                    {nccl_table(&store, transports)}
                    <ReportView report={endpoints.clone()} />
                </section>
            }
        </div>
    }
}

/// A box to tick. It changes only through the settings, so a refused change leaves it as it was.
fn switch(
    store: &Store,
    label: String,
    name: String,
    is_on: bool,
    changes: impl Fn() -> Result<Vec<Change>> + 'static,
) -> Html {
    let onclick = dispatching(store, move |_| {
        let changes = changes();
        Action::quietly(move |workspace| {
            changes?.iter().for_each(|change| workspace.set_variable(change.name, change.value.as_deref()));
            Ok(())
        })
    });
    html! { <label><input type="checkbox" aria-label={name} checked={is_on} {onclick} />{printable(&label).into_owned()}</label> }
}

fn switch_table(title: &'static str, header: &[&str], rows: impl Iterator<Item = Html>) -> Html {
    html! {
        <div class="scroll">
            <table>
                <caption>{title}</caption>
                <thead><tr>{for header.iter().map(|name| html! { <th scope="col">{*name}</th> })}</tr></thead>
                <tbody>{for rows}</tbody>
            </table>
        </div>
    }
}

fn ucx_table(store: &Store, transports: &Rc<Transports>) -> Html {
    let entries = transports.entries();
    let rows = entries.chunk_by(|a, b| a.transport == b.transport).map(|group| {
        let (transport, is_on) = (group[0].transport.clone(), group.iter().any(|entry| entry.enabled));
        let device = |entry: &ucx::Entry| {
            let (transports, own) = (transports.clone(), entry.clone());
            let changes = move || transports.switch(&own.transport, &own.device, !own.enabled);
            switch(store, entry.label(), format!("{} on {}", entry.transport, entry.device), entry.enabled, changes)
        };
        let mut causes: Vec<&str> = group.iter().flat_map(|entry| &entry.disabled_by).map(String::as_str).collect();
        causes.extend(group.iter().any(|entry| entry.auxiliary).then_some("set-up only"));
        causes.sort_unstable();
        causes.dedup();
        let whole = transports.clone();
        html! {
            <tr class={classes!((!is_on).then_some("off"))}>
                <td>{group[0].kind}</td>
                <td>{&group[0].component}</td>
                <td>{switch(store, transport.clone(), transport.clone(), is_on, move || whole.switch_transport(&transport, !is_on))}</td>
                <td><div class="row devices">{for group.iter().map(device)}</div></td>
                <td class="long">{causes.join("\n")}</td>
            </tr>
        }
    });
    switch_table(
        "UCX: available transports and devices",
        &["Type", "Component", "Transport", "Device (system device)", "Limited by"],
        rows,
    )
}

fn nccl_table(store: &Store, transports: &Rc<Transports>) -> Html {
    let rows = transports.nccl_devices().iter().map(|device| {
        let (whole, own) = (transports.clone(), device.clone());
        let changes = move || whole.switch_nccl(&own.name, !own.enabled);
        html! {
            <tr class={classes!((!device.enabled).then_some("off"))}>
                <td>{if device.is_adapter { "adapter" } else { "interface" }}</td>
                <td>{switch(store, device.name.clone(), format!("NCCL on {}", device.name), device.enabled, changes)}</td>
                <td class="long">{device.disabled_by.join("\n")}</td>
            </tr>
        }
    });
    html! {
        if !transports.nccl_devices().is_empty() {
            {switch_table("NCCL: interfaces and adapters", &["Type", "Device", "Disabled by"], rows)}
        }
    }
}
