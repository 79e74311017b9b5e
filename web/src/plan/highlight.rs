//! Pointing at or focusing anything of a rank lights everything of it, through one style rule.

use web_sys::Element;
use yew::html::ChildrenProps;
use yew::prelude::*;

/// The seats that are lit.
#[derive(Clone, Default, PartialEq)]
struct Lit(Vec<u64>);

fn seats_under(event: &Event) -> Lit {
    let holder =
        event.target_dyn_into::<Element>().and_then(|target| target.closest("[data-seats]").ok().flatten());
    let seats = holder.and_then(|holder| holder.get_attribute("data-seats")).unwrap_or_default();
    Lit(seats.split(' ').filter_map(|seat| seat.parse().ok()).collect())
}

#[component]
pub fn Highlight(props: &ChildrenProps) -> Html {
    let lit = use_state_eq(Lit::default);
    let light = Callback::from({
        let lit = lit.setter();
        move |seats| lit.set(seats)
    });
    let selectors: Vec<String> = lit.0.iter().map(|seat| format!("[data-seats~='{seat}']")).collect();
    let ours = format!(":is({})", selectors.join(","));
    html! {
        <div
            class="stack"
            onmouseover={light.reform(|event: MouseEvent| seats_under(&event))}
            onmouseleave={light.reform(|_| Lit::default())}
            onfocusin={light.reform(|event: FocusEvent| seats_under(&event))}
        >
            <ContextProvider<Lit> context={(*lit).clone()}>{props.children.clone()}</ContextProvider<Lit>>
            if !lit.0.is_empty() {
                <style>{format!(
                    ".picture g[data-seats]:not({ours}) {{ opacity: 0.3 }}
                    .picture g{ours} > rect:first-of-type {{ stroke: var(--ink); stroke-width: 1.5; stroke-opacity: 1 }}
                    :is(tr, div){ours} {{ background: var(--lit); box-shadow: inset 3px 0 var(--accent) }}"
                )}</style>
            }
        </div>
    }
}

/// Why the lit rank is where it is.
#[component]
pub fn Why(props: &super::PlanProps) -> Html {
    let lit = use_context::<Lit>().unwrap_or_default();
    let text = match lit.0[..] {
        [seat] => props.plan.0.describe_seat(seat),
        _ => None,
    };
    html! {
        <p id="why" class={classes!("why", text.is_none().then_some("faint"))}>
            {text.as_deref().unwrap_or("Point at a rank, or tab to its row, to see why it is there.")}
        </p>
    }
}
