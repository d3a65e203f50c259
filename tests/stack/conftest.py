from tests.support.servers import own_server  # noqa: F401
