from time import time

from browser import Browser, pause, picture

client = Browser()
API = "/api/2.0/mlflow"


def get(path, want=200, has=(), **query):
    return client.get(f"{API}/{path}", want, has=has, params=query).json()


def post(path, want=200, has=(), lacks=(), method="POST", **body):
    return client.send(want, method, f"{API}/{path}", has=has, lacks=lacks, json=body).json()


def now():
    return int(time() * 1000)


client.get("/health")
client.get("/version")
post("experiments/search", max_results=10, has="Default")
experiment = post("experiments/create", name="steeping", tags=[{"key": "team", "value": "煎茶"}])["experiment_id"]
post("experiments/create", 400, name="steeping", has="RESOURCE_ALREADY_EXISTS")
post("experiments/set-experiment-tag", experiment_id=experiment, key="goal", value="less bitter")
get("experiments/get-by-name", experiment_name="steeping", has="less bitter")
get("experiments/get", 404, experiment_id=999)
pause(1)

runs = []
for degrees, loss in (70, 0.25), (90, 0.75):
    run = post("runs/create", experiment_id=experiment, start_time=now(), user_id="trainer")["run"]["info"]["run_id"]
    runs.append(run)
    post("runs/log-parameter", run_id=run, key="degrees", value=str(degrees))
    post("runs/log-batch", run_id=run, tags=[{"key": "leaf", "value": "sencha"}], params=[{"key": "grams", "value": "4"}],
         metrics=[{"key": "loss", "value": loss + 3 - step, "step": step, "timestamp": now()} for step in range(3)])
    post("runs/log-metric", run_id=run, key="loss", value=loss, step=3, timestamp=now())
    post("runs/update", run_id=run, status="FINISHED", end_time=now(), has="end_time")
    pause(1)
best, worst = runs
post("runs/log-parameter", 400, run_id=best, key="degrees", value="80")
post("runs/log-metric", 400, run_id=best, key="loss")
post("runs/set-tag", run_id=best, key="verdict", value="sweet")
post("runs/delete-tag", run_id=best, key="leaf")
assert "leaf" not in [tag["key"] for tag in get("runs/get", run_id=best, has="sweet")["run"]["data"]["tags"]]
get("runs/get", 404, run_id="0" * 32)
get("metrics/get-history", run_id=best, metric_key="loss", max_results=100, has="0.25")
post("runs/search", experiment_ids=[experiment], filter="metrics.loss < 0.5", has=best, lacks=worst)
post("runs/search", experiment_ids=[experiment], order_by=["params.degrees DESC"], max_results=1, has=[worst, "next_page_token"])
post("runs/search", 400, experiment_ids=[experiment], filter="loss is low")
pause(2)

artifacts = f"{experiment}/{best}/artifacts"
client.send(200, "PUT", f"{API}-artifacts/artifacts/{artifacts}/plots/loss.png", data=picture())
client.send(200, "PUT", f"{API}-artifacts/artifacts/{artifacts}/notes.txt", data=b"Cooler water is sweeter.\n")
get("artifacts/list", run_id=best, has=["plots", "notes.txt"])
assert client.get(f"{API}-artifacts/artifacts/{artifacts}/plots/loss.png").content == picture()
client.get(f"/get-artifact?run_uuid={best}&path=notes.txt", has="Cooler water")
client.send(200, "DELETE", f"{API}-artifacts/artifacts/{artifacts}/notes.txt")
client.get(f"{API}-artifacts/artifacts?path={artifacts}", lacks="notes.txt")
pause(1)

post("registered-models/create", name="taster", description="Predicts bitterness")
post("model-versions/create", name="taster", run_id=best, source=f"mlflow-artifacts:/{artifacts}/plots")
post("registered-models/alias", name="taster", alias="champion", version="1")
get("registered-models/alias", name="taster", alias="champion", has=best)
post("model-versions/update", method="PATCH", name="taster", version="1", description="At 70 degrees")
get("registered-models/search", filter="name LIKE 'tas%'", has="At 70 degrees")
get("model-versions/get", 404, name="taster", version="2")
pause(3)

post("runs/delete", run_id=worst)
post("runs/set-tag", 400, run_id=worst, key="verdict", value="bitter")
post("runs/search", experiment_ids=[experiment], has=best, lacks=worst)
post("runs/restore", run_id=worst)
post("registered-models/delete", method="DELETE", name="taster")
post("experiments/delete", experiment_id=experiment)
post("experiments/search", max_results=10, lacks="steeping")
