//! What the OpenAPI document says of every route alike.

use hookpost_model::{DeliveryStatus, Problem};
use utoipa::{
    OpenApi as _,
    openapi::{
        ContentBuilder, ObjectBuilder, OpenApi, Ref, ResponseBuilder, Type,
        path::{Operation, ParameterBuilder, ParameterIn},
        security::{Http, HttpAuthScheme, SecurityScheme},
    },
};

use super::APPLICATION_HEADER;

#[derive(utoipa::OpenApi)]
#[openapi(
    info(
        title = "Hookpost",
        description = "Publish events, and manage the endpoints that get them. The API calls an endpoint a webhook.\n\n\
            Send `Authorization: Bearer hpk_…`. Lists are newest first. A refusal is an RFC 9457 problem document, \
            and changes nothing. Every enumeration may grow."
    ),
    components(schemas(Problem, DeliveryStatus)),
    security(("key" = []))
)]
struct Frame;

fn operations(document: &mut OpenApi) -> impl Iterator<Item = &mut Operation> {
    let items = document.paths.paths.values_mut();
    items.flat_map(|item| [&mut item.get, &mut item.post, &mut item.put, &mut item.patch, &mut item.delete]).flatten()
}

pub fn add_application_header(document: &mut OpenApi) {
    let header = ParameterBuilder::new()
        .name(APPLICATION_HEADER)
        .parameter_in(ParameterIn::Header)
        .description(Some("An id or a client id. A bound key needs none, and an admin key defaults to `default`."))
        .schema(Some(ObjectBuilder::new().schema_type(Type::String).examples(["default"])))
        .build();
    for operation in operations(document) {
        operation.parameters.get_or_insert_default().push(header.clone().into());
    }
}

pub fn complete(paths: OpenApi) -> OpenApi {
    let mut document = Frame::openapi().merge_from(paths);
    document.info.license = None;
    let key = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    document.components.get_or_insert_default().add_security_scheme("key", key);
    let problem = ContentBuilder::new().schema(Some(Ref::from_schema_name("Problem"))).build();
    for operation in operations(&mut document) {
        for (status, description) in [("4XX", "Refused. `code` says why."), ("503", "Try again after `Retry-After`.")] {
            let response = ResponseBuilder::new().description(description);
            let response = response.content("application/problem+json", problem.clone()).build();
            operation.responses.responses.insert(status.into(), response.into());
        }
    }
    document
}
