"""A chart whose Jobs keep their results in claims, and what the cluster says of those claims."""

from tests.support import charts
from tests.support.charts import RELEASE
from tests.support.layouts import TWO
from tests.support.samples import chart, job_template

SPEC = "{accessModes: [ReadWriteOnce], resources: {requests: {storage: {{ $.Values.size | default `1Gi` }} } } }"


def claim(name, annotations="{}"):
    return charts.thing("PersistentVolumeClaim", name, f"  annotations: {annotations}\nspec: {SPEC}")


RESULTS = claim(f"{RELEASE}-results")


def chart_with(*templates):
    """The scenarios a and b, and these other objects."""
    return chart(job_template(), *templates, values=TWO)


def live_claims(cluster, namespace):
    """By name, the UID of each claim that nobody has deleted. A finalizer can hold a deleted one for long."""
    listed = cluster.call("GET", f"/api/v1/namespaces/{namespace}/persistentvolumeclaims")["items"]
    metadata = [item["metadata"] for item in listed]
    return {each["name"]: each["uid"] for each in metadata if "deletionTimestamp" not in each}
