"""Which span a request's own spans go under."""

import json

import pytest

from tritone.backends.trace_export import parent_of

CALLERS, OTHER = "a" * 32, "b" * 32
CALLER, TRITON = "1" * 16, "2" * 16


def fields(trace, span):
    return json.dumps({"traceparent": f"00-{trace}-{span}-01", "seed": 1})


def parent_id(triton_context, parameters):
    parent = parent_of(triton_context, parameters)
    return parent and f"{parent.get_span_context().span_id:x}"


@pytest.mark.parametrize(
    ("triton_context", "parameters", "parent"),
    [
        (None, "{}", None),
        (fields(OTHER, TRITON), "{}", TRITON),
        (fields(CALLERS, TRITON), fields(CALLERS, CALLER), TRITON),
        (None, fields(CALLERS, CALLER), CALLER),  # Triton dropped the header
        (fields(OTHER, TRITON), fields(CALLERS, CALLER), CALLER),  # and then sampled the request by its rate
    ],
)
def test_the_parent_is_tritons_span_unless_that_is_outside_the_callers_trace(
    triton_context, parameters, parent
):
    assert parent_id(triton_context, parameters) == parent


@pytest.mark.parametrize(
    "parameters", ['{"traceparent": 7}', '{"traceparent": "x"}', '{"traceparent": ', fields("0" * 32, CALLER)]
)
def test_a_malformed_parameter_is_ignored(parameters):
    assert parent_id(None, parameters) is None
    assert parent_id(fields(OTHER, TRITON), parameters) == TRITON
