//! A second picture beside the plan's: the other policy, or where the ranks really ran.

use std::rc::Rc;

use rankplan_core::Severity;
use rankplan_core::plan::{Plan, Policy};
use rankplan_core::workspace::{Field, Workspace};
use yew::prelude::*;

use super::picture::Picture;
use crate::app::Nodes;
use crate::shared::Shared;
use crate::store::use_store;
use crate::widgets::{Controls, FindingList, ReportView, problem};

fn side_by_side(ours: &Html, title: &str, other: Html) -> Html {
    html! {
        <div class="halves">
            <div class="stack"><h2>{"This plan"}</h2>{ours.clone()}</div>
            <div class="stack" id="comparison"><h2>{title}</h2>{other}</div>
        </div>
    }
}

#[derive(Properties, PartialEq)]
pub struct PoliciesProps {
    pub nodes: Nodes,
    pub children: Html,
}

#[component]
pub fn Policies(props: &PoliciesProps) -> Html {
    let store = use_store();
    let inputs = (store.workspace.only(&Workspace::plan_fields()), props.nodes.clone());
    let rival = use_memo(inputs, |(workspace, nodes)| {
        let (policy, plan) = workspace.rival_plan(&nodes.0);
        (policy, plan.map(|plan| Shared(Rc::new(plan))))
    });
    let other = match &rival.1 {
        Ok(plan) => {
            let serious = plan.0.findings().iter().filter(|finding| finding.severity < Severity::Note);
            let findings: Vec<_> = serious.cloned().collect();
            html! { <><Picture plan={plan.clone()} /><FindingList {findings} /></> }
        }
        Err(error) => problem(error),
    };
    side_by_side(
        &props.children,
        if rival.0 == Policy::Horovod { "Horovod's even split" } else { "Cores near each GPU" },
        other,
    )
}

#[derive(Properties, PartialEq)]
pub struct ObservationProps {
    pub plan: Shared<Plan>,
    pub children: Html,
}

#[component]
pub fn Observation(props: &ObservationProps) -> Html {
    let store = use_store();
    let inputs = (store.workspace.only(&[Field::Observed]), props.plan.clone());
    let verified = use_memo(inputs, |(workspace, plan)| {
        let verification =
            (!workspace.get(Field::Observed).is_empty()).then(|| workspace.verification(&plan.0))?;
        Some(verification.map(|found| (Shared(Rc::new(found.placement().clone())), Rc::new(found.report()))))
    });
    let verified = (*verified).as_ref();
    let controls = Controls::new(&store, verified.and_then(|verified| verified.as_ref().err()));
    let how = "Start `rankplan whereami` in place of your program, and paste its lines.";
    let other = html! {
        <>
            if let Some(Ok((seen, report))) = verified {
                <Picture plan={seen.clone()} />
                <ReportView report={report.clone()} tables_only=true />
                <FindingList findings={seen.0.findings().to_vec()} source={Field::Observed} />
            }
            {controls.area(Field::Observed, "What the ranks printed", how, 4)}
        </>
    };
    side_by_side(&props.children, "Where the ranks ran", other)
}
