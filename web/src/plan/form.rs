//! The options of a plan, the common ones first.

use rankplan_core::Error;
use rankplan_core::workspace::{Field, Sample};
use yew::prelude::*;

use crate::app::Nodes;
use crate::node;
use crate::store::Store;
use crate::widgets::{Controls, sample};

/// Whether a control shows this error, so that it need not stand elsewhere.
pub fn marks(store: &Store, error: &Error) -> bool {
    let hosts = [Field::Hosts, Field::HostFile, Field::Allocation];
    Field::at_fault(error)
        .is_some_and(|field| !hosts.contains(&field) || field == store.workspace.host_field())
}

pub fn form(store: &Store, error: Option<&Error>, nodes: &Nodes) -> Html {
    let controls = Controls::new(store, error);
    html! {
        <>
            {node::chooser(store, controls, nodes)}
            if store.workspace.has_rankfile() {
                {for_rankfile(controls)}
            } else {
                {for_planner(store, controls)}
            }
            <div class="row">{sample(store, "Check a sample rankfile", Sample::Rankfile)}</div>
        </>
    }
}

fn for_rankfile(controls: Controls<'_>) -> Html {
    let slots = [
        ("", "as the file says, or cores"),
        ("cores", "logical cores"),
        ("hwthreads", "logical threads"),
        ("physical", "OS CPUs, as whole cores"),
        ("physical-hwthreads", "exactly these OS CPUs"),
    ];
    html! {
        <>
            <p class="faint">{"The plan comes from the rankfile. These say what the file itself does not."}</p>
            {controls.text(Field::Smt, "Threads a core in the job", "all")}
            {controls.text(Field::RankfileHosts, "Names for host indexes", "n[01-04]")}
            {controls.choice(Field::Slots, "Open MPI's slots count", &slots)}
        </>
    }
}

fn for_planner(store: &Store, controls: Controls<'_>) -> Html {
    let whole = controls.whole();
    let sources = [
        ("", "a list"),
        ("file", "a host file"),
        ("allocation", "a job's environment"),
        ("count", "a count"),
    ];
    let policies = [("", "cores near each GPU"), ("horovod", "Horovod's even split")];
    let visibilities = [("", "as is usual"), ("own", "its own GPUs"), ("all", "all GPUs")];
    // On a narrow screen the form stands above the picture, and would push it out of view.
    let has_room = gloo::utils::document_element().client_width() > 860;
    let host_field = store.workspace.host_field();
    let hosts = match host_field {
        Field::HostFile => whole.area(host_field, "Host file", "node01 slots=4", 4),
        Field::Allocation => {
            whole.area(host_field, "Variables of the job", "LSB_MCPU_HOSTS=batch1 1 a01 42", 4)
        }
        Field::HostCount => whole.text(host_field, "Number of hosts", "1"),
        _ => whole.text(host_field, "Hosts", "n[01-04] or a:6,b:6"),
    };
    html! {
        <>
            <div class="fields">
                {whole.choice(Field::HostSource, "Hosts from", &sources)}
                {hosts}
                {controls.text(Field::RanksPerNode, "Ranks a node", "one a GPU")}
                {controls.text(Field::Ranks, "Ranks in all", "fill the hosts")}
                {controls.text(Field::CoresPerRank, "Cores a rank", "the most")}
                {controls.text(Field::GpusPerRank, "GPUs a rank", "1, or all")}
                {whole.choice(Field::Policy, "Policy", &policies)}
            </div>
            <details open={has_room}>
                <summary>{"More options"}</summary>
                <div class="fields">
                    {controls.text(Field::Smt, "Threads a core", "all")}
                    {controls.text(Field::Reserve, "Keep CPUs free", "0-3, or none")}
                    {controls.choice(Field::Locality, "Locality", &[("", "strict"), ("socket", "socket")])}
                    {controls.choice(Field::Order, "Ranks follow", &[("", "the GPUs"), ("cpu", "the cores")])}
                    {controls.choice(Field::GpuVisibility, "A rank sees", &visibilities)}
                    if host_field != Field::HostCount {
                        {controls.text(Field::HostCount, "First hosts only", "all")}
                    }
                    {whole.text(Field::Distribution, "Rank numbers across hosts", "block, cyclic or plane=2")}
                </div>
            </details>
        </>
    }
}
