//! The environment view: a dump, what it says of the job, and what is wrong.

use std::rc::Rc;

use rankplan_core::Style;
use rankplan_core::workspace::{Field, Sample, Workspace};
use yew::prelude::*;

use crate::app::ViewProps;
use crate::browser;
use crate::store::{Action, dispatching, use_store};
use crate::widgets::{Controls, FindingList, ReportView, button, problem, sample};

const WHAT_TO_PASTE: &str = "The output of env, export -p or set,\nalso of many ranks (srun -l, --tag-output, pdsh);\n\
    a log, a job script, a Python dict, JSON or YAML.";

#[component]
pub fn View(props: &ViewProps) -> Html {
    let store = use_store();
    let inputs = (store.workspace.only(Workspace::DIAGNOSIS_FIELDS), props.nodes.clone());
    let diagnosed = use_memo(inputs, |(workspace, nodes)| {
        let diagnosis =
            (!workspace.get(Field::Environment).trim().is_empty()).then(|| workspace.diagnosis(&nodes.0))?;
        Some(diagnosis.map(|diagnosis| (diagnosis.findings().to_vec(), Rc::new(diagnosis.report()))))
    });
    let error = (*diagnosed).as_ref().and_then(|diagnosed| diagnosed.as_ref().err());
    let controls = Controls::new(&store, error);

    // A half-typed name of a check dims the last result.
    let last_good = use_mut_ref(|| None);
    let is_stale = error.is_some_and(|error| Field::at_fault(error) == Some(Field::Ignore));
    if !is_stale {
        last_good.replace((*diagnosed).as_ref().and_then(|diagnosed| diagnosed.as_ref().ok()).cloned());
    }
    let result = match (&*last_good.borrow(), error) {
        (Some((findings, report)), _) => {
            let copy = {
                let (store, report) = (store.clone(), report.clone());
                Callback::from(move |_| {
                    browser::copy(&store, &report.render(Style::Markdown), "the report, with secrets masked")
                })
            };
            html! {
                <>
                    <div class="row">
                        <h2 class="rest">{"Diagnosis"}</h2>
                        {button("Copy as Markdown", copy)}
                        <button class="primary" onclick={dispatching(&store, |_| Action::change(Workspace::plan_for_allocation))}>
                            {"Plan for this allocation"}
                        </button>
                    </div>
                    <FindingList findings={findings.clone()} source={Field::Environment} />
                    <div class="row">{controls.text(Field::Filter, "Filter the tables", "NCCL")}</div>
                    <ReportView report={report.clone()} filter={store.get(Field::Filter).to_owned()} tables_only=true />
                </>
            }
        }
        (_, Some(error)) if Field::at_fault(error) == Some(Field::Node) => problem(error),
        _ => html! {
            <>
                <h2>{"Why does the job hang?"}</h2>
                <p class="prose">{
                    "Paste its environment to see its nodes and ranks, what each variable does, where the ranks differ, and which \
                    settings are known to fail or to slow a job. Secrets are masked in the report, and are never stored."
                }</p>
            </>
        },
    };
    html! {
        <div class="columns wide">
            <section class="panel stack pinned" aria-label="The dump">
                {controls.area(Field::Environment, "Environment dump", WHAT_TO_PASTE, 22)}
                <div class="fields">
                    {controls.choice(Field::Variables, "Tables show", &[("", "all that matter"), ("espnet", "ESPnet's lists")])}
                    {controls.choice(Field::CheckNode, "Also check against", &[("", "nothing"), ("node", "the chosen node")])}
                    {controls.whole().text(Field::Ignore, "Checks to ignore", "port-risky, nccl-leftover")}
                </div>
                <div class="row">{sample(&store, "Try a sample", Sample::Environment)}</div>
            </section>
            <section class={classes!("panel", "stack", is_stale.then_some("stale"))} inert={is_stale} aria-label="Diagnosis">{result}</section>
        </div>
    }
}
