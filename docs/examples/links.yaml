# Neither link has been opened in Grafana or Azure.
version: 1
releases:
  - manifest: apps/soak.yaml
links:
  # Grafana's Explore page, with a Loki data source whose UID is "loki".
  loki: "https://grafana.example.com/explore?schemaVersion=1&panes=%7B%22a%22:%7B%22datasource%22:%22loki%22,%22queries%22:%5B%7B%22refId%22:%22A%22,%22expr%22:%22%7Bnamespace%3D%60{{ namespace }}%60,pod%3D%60{{ pod }}%60%7D%22%7D%5D,%22range%22:%7B%22from%22:%22{{ start }}%22,%22to%22:%22{{ end }}%22%7D%7D%7D"
  # Azure Monitor's Logs page. Put your workspace's URL-encoded resource ID in the place of WORKSPACE.
  azure: "https://portal.azure.com/#blade/Microsoft_Azure_Monitoring_Logs/LogsBlade/resourceId/WORKSPACE/source/LogsBlade.AnalyticsShareLinkToQuery/query/ContainerLogV2%20%7C%20where%20PodName%20%3D%3D%20%27{{ pod }}%27/timespan/{{ start }}%2F{{ end }}"
