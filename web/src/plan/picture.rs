//! The picture, and designing by hand in it.

use gloo::events::EventListener;
use rankplan_core::CpuSet;
use rankplan_core::launcher::CpuIndex;
use rankplan_core::node::GpuIndex;
use rankplan_core::plan::{PictureOptions, Plan};
use rankplan_core::workspace::Field;
use web_sys::Element;
use yew::prelude::*;

use super::{PlanProps, comparison, highlight};
use crate::app::Nodes;
use crate::browser;
use crate::shared::Shared;
use crate::store::{Action, Store, dispatching, use_store};
use crate::widgets::{Controls, button};

#[derive(Properties, PartialEq)]
pub struct PanelProps {
    pub plan: Shared<Plan>,
    pub nodes: Nodes,
}

fn options(store: &Store) -> PictureOptions {
    let mut options = PictureOptions::default();
    if store.get(Field::Numbers) == "logical" {
        options.numbers = CpuIndex::Logical;
    }
    options
}

#[component]
pub fn Panel(PanelProps { plan, nodes }: &PanelProps) -> Html {
    let store = use_store();
    let selection = store.workspace.selection();
    let controls = Controls::new(&store, selection.as_ref().err());
    let export = {
        let (plan, options) = (plan.clone(), options(&store));
        Callback::from(move |_| browser::download("plan.svg", plan.0.picture(&options).as_bytes()))
    };
    let give = dispatching(&store, {
        let plan = plan.clone();
        move |_| {
            let plan = plan.clone();
            Action::change(move |workspace| workspace.give_selection(&plan.0))
        }
    });
    let picture =
        html! { <div id="picture" onclick={clicking(&store)}><Picture plan={plan.clone()} /></div> };
    let clicks = [("", "reserves a core"), ("select", "selects, for a rank")];
    let beside = [("", "nothing"), ("horovod", "the other policy"), ("observed", "where ranks ran")];
    html! {
        <section class="panel stack" aria-label="Picture">
            <div class="row tools">
                if !store.workspace.has_rankfile() {
                    {controls.choice(Field::Click, "A click", &clicks)}
                }
                {controls.choice(Field::Numbers, "Numbers", &[("", "OS"), ("logical", "logical")])}
                {controls.choice(Field::Compare, "Compare with", &beside)}
                <div class="row last">{button("Download SVG", export)}</div>
            </div>
            if store.workspace.click_selects() {
                <div class="row tools">
                    {controls.text(Field::SelectedCpus, "OS CPUs", "click cores")}
                    {controls.text(Field::SelectedGpus, "GPUs", "click a GPU")}
                    {controls.text(Field::Receiver, "to local rank", "0")}
                    <button class="primary" onclick={give}>{"Give"}</button>
                </div>
                // An `if` keeps its place among the children when it is empty. An `Option` does not, and then the
                // controls before it are made anew and lose the focus.
                if let Ok((cpus, gpus)) = &selection {
                    {outline(cpus, gpus)}
                }
            }
            {match store.get(Field::Compare) {
                "horovod" => html! { <comparison::Policies nodes={nodes.clone()}>{picture}</comparison::Policies> },
                "observed" => html! { <comparison::Observation plan={plan.clone()}>{picture}</comparison::Observation> },
                _ => picture,
            }}
            <highlight::Why plan={plan.clone()} />
        </section>
    }
}

fn clicking(store: &Store) -> Callback<MouseEvent> {
    let dispatcher = store.dispatcher();
    Callback::from(move |event: MouseEvent| {
        let value = |name: &str| {
            event.target_dyn_into::<Element>()?.closest(&format!("[{name}]")).ok()??.get_attribute(name)
        };
        if let Some(cpus) = value("data-cpus") {
            dispatcher.dispatch(Action::quietly(move |workspace| workspace.click_core(&cpus.parse()?)));
        } else if let Some(gpu) = value("data-gpu") {
            dispatcher.dispatch(Action::quietly(move |workspace| workspace.click_gpu(&gpu)));
        }
    })
}

/// A style rule that marks the selected cores and GPUs.
fn outline(cpus: &CpuSet, gpus: &[GpuIndex]) -> Html {
    let cores = cpus.iter().map(|cpu| format!("[data-cpus~='{cpu}']"));
    let selected: Vec<String> = cores.chain(gpus.iter().map(|gpu| format!("[data-gpu='{gpu}']"))).collect();
    let marks = "stroke: var(--ink); stroke-opacity: 1; stroke-width: 2.5; stroke-dasharray: 4 2";
    html! { <style>{format!("#picture :is({}) > rect:first-of-type {{ {marks} }}", selected.join(","))}</style> }
}

/// The picture, arranged for the width that it is given.
#[component]
pub fn Picture(props: &PlanProps) -> Html {
    let store = use_store();
    let frame = use_node_ref();
    let width = use_state_eq(|| None);
    use_effect_with(frame.clone(), {
        let set_width = width.setter();
        |frame| {
            let frame = frame.clone();
            let measure =
                move || set_width.set(frame.cast::<Element>().map(|frame| frame.client_width() as u32));
            measure();
            let listener = EventListener::new(&gloo::utils::window(), "resize", move |_| measure());
            || drop(listener)
        }
    });
    let svg = use_memo((props.plan.clone(), options(&store), *width), |(plan, options, width)| {
        let mut options = *options;
        options.width = (*width)?;
        // Core escapes every text that it puts in the picture.
        Some(Html::from_html_unchecked(plan.0.picture(&options).into()))
    });
    html! { <div class="picture" ref={frame}>{(*svg).clone()}</div> }
}
