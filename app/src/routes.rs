use leptos_meta::{Title, provide_meta_context};
use leptos_router::{
    SsrMode,
    any_nested_route::IntoAnyNestedRoute,
    components::{Outlet, ParentRoute, Redirect, Route, Router, Routes},
    path,
};

use crate::{
    console::Tab,
    layout::{InstanceLayout, Layout},
    look::Look,
    pages::{settings::*, staff::StaffScreen, *},
    parts::staff_screen,
    prelude::*,
};

#[component]
pub fn App() -> impl IntoView {
    provide_meta_context();
    Tab::provide();
    let name = as_title(Look::provide().name());
    let home = || view! { <Redirect path="/home" /> };
    // Pages are sent whole, so that their status is right and they can be read before the WASM loads.
    view! {
        <Title formatter=move |screen| format!("{screen} · {name}") />
        <Router>
            <Routes fallback=NotFoundPage>
                <ParentRoute path=path!("") view=Outlet ssr=SsrMode::Async>
                    <Route path=path!("") view=home />
                    <Route path=path!("sign-in") view=SignInPage />
                    <Route path=path!("join/:token") view=JoinPage />
                    <Route path=path!("portal/enter/:token") view=EnterPortalPage />
                    <Route path=path!("portal/embed/:token") view=EnterFramePage />
                    <Route path=path!("portal/no-cookie/:token") view=NoCookiePage />
                    <Route path=path!("docs/events") view=EventDocsPage />
                    <ParentRoute path=path!("portal/frame/:frame") view=Layout>
                        <Screens />
                    </ParentRoute>
                    <ParentRoute path=path!("portal") view=Layout>
                        <Screens />
                    </ParentRoute>
                    <ParentRoute path=path!("apps/:app") view=Layout>
                        <Screens />
                    </ParentRoute>
                    <Route
                        path=path!("second-factor")
                        view=|| staff_screen(StaffScreen::Enrolment)
                    />
                    <ParentRoute path=path!("") view=InstanceLayout>
                        <InstanceScreens />
                    </ParentRoute>
                </ParentRoute>
            </Routes>
        </Router>
        <Toast />
    }
}

/// The console and the portal are the same screens. What a visitor may not see, the server refuses.
#[component(transparent)]
fn Screens() -> impl leptos_router::MatchNestedRoutes + Clone {
    view! {
        <ParentRoute path=path!("") view=Outlet>
            <Route
                path=path!("")
                view=|| view! { <Redirect path=Console::get().href("endpoints") /> }
            />
            <Route path=path!("find") view=FindPage />
            <Route path=path!("endpoints") view=EndpointsPage />
            <Route path=path!("endpoints/new") view=NewEndpointPage />
            <Route path=path!("endpoints/:id") view=|| by_id(endpoint_page) />
            <Route path=path!("endpoints/:id/edit") view=|| by_id(edit_endpoint_page) />
            <Route path=path!("deliveries/:id") view=|| by_id(delivery_page) />
            <Route path=path!("events/:id") view=|| by_id(event_page) />
            <Route path=path!("sources") view=|| staff_screen(StaffScreen::Sources) />
            <Route path=path!("sources/new") view=|| staff_screen(StaffScreen::NewSource) />
            <Route path=path!("sources/:id") view=|| staff_screen(StaffScreen::Source) />
            <Route path=path!("log") view=LogPage />
            <Route path=path!("overview") view=OverviewPage />
            <Route path=path!("send") view=SendEventPage />
            <Route path=path!("event-types") view=EventTypesPage />
            <ParentRoute path=path!("settings") view=SettingsFrame>
                <Route path=path!("") view=GeneralPage />
                <Route path=path!("policy") view=|| view! { <PolicyPage of_instance=false /> } />
            </ParentRoute>
        </ParentRoute>
    }
    .into_inner()
    .into_any_nested_route()
}

#[component(transparent)]
fn InstanceScreens() -> impl leptos_router::MatchNestedRoutes + Clone {
    let screen = |screen| move || staff_screen(screen);
    view! {
        <ParentRoute path=path!("") view=Outlet>
            <Route path=path!("home") view=screen(StaffScreen::Home) />
            <Route path=path!("applications") view=screen(StaffScreen::Applications) />
            <Route path=path!("usage") view=screen(StaffScreen::Usage) />
            <Route path=path!("account") view=screen(StaffScreen::Account) />
            <Route path=path!("find") view=FindPage />
            <Route path=path!("event-types") view=EventTypesPage />
            <ParentRoute path=path!("settings") view=screen(StaffScreen::Settings)>
                <Route path=path!("") view=|| view! { <PolicyPage of_instance=true /> } />
                <Route path=path!("keys") view=screen(StaffScreen::Keys) />
                <Route path=path!("users") view=screen(StaffScreen::Users) />
                <Route path=path!("branding") view=screen(StaffScreen::Branding) />
                <Route path=path!("audit") view=screen(StaffScreen::Audit) />
            </ParentRoute>
        </ParentRoute>
    }
    .into_inner()
    .into_any_nested_route()
}

/// On the server, leptos_meta writes a title without escaping it.
fn as_title(text: &str) -> String {
    match cfg!(feature = "ssr") {
        true => text.replace('&', "&amp;").replace('<', "&lt;"),
        false => text.into(),
    }
}
