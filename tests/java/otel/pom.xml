<?xml version="1.0" encoding="UTF-8"?>
<!-- Names the jars of OpenTelemetry's API, which has W3C's propagators. Nothing is built from it. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>gracchus</groupId>
  <artifactId>opentelemetry-propagators</artifactId>
  <version>0</version>
  <packaging>pom</packaging>

  <dependencies>
    <dependency>
      <groupId>io.opentelemetry</groupId>
      <artifactId>opentelemetry-api</artifactId>
      <version>1.55.0</version>
    </dependency>
  </dependencies>
</project>
