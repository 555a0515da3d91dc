//! An error as a response: its message, as plain text.

use axum::Json;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use project::Misuse;

pub type Reply<T> = Result<Json<T>, Failure>;

pub struct Failure(anyhow::Error);

impl<E: Into<anyhow::Error>> From<E> for Failure {
    fn from(error: E) -> Self {
        Self(error.into())
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        let is_misuse = self.0.is::<Misuse>();
        let status =
            if is_misuse { StatusCode::BAD_REQUEST } else { StatusCode::INTERNAL_SERVER_ERROR };
        (status, format!("{:#}", self.0)).into_response()
    }
}
