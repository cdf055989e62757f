from flask import Flask, request
from werkzeug.middleware.dispatcher import DispatcherMiddleware
from werkzeug.middleware.proxy_fix import ProxyFix

from ration_client.wsgi import RationMiddleware
from shared import act, guards, stream


def make(options):
    api = Flask(__name__)
    api.config["PROPAGATE_EXCEPTIONS"] = True  # so that they pass through the middleware
    api.wsgi_app = RationMiddleware(api.wsgi_app, **options)

    @api.route("/<path:action>", methods=["GET", "POST"])
    def serve(action):
        turn = request.environ["ration"]
        if action == "stream":
            return api.response_class(stream(turn, int(request.args["count"])))
        return request.get_data() if action == "echo" else act(action, turn)

    return api


GUARDS = guards(lambda environ, name: environ.get(f"HTTP_{name.upper()}"))
app = ProxyFix(DispatcherMiddleware(Flask(__name__), {
    f"/wsgi/{name}": make(options) for name, options in GUARDS.items()}))
