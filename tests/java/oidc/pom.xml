<?xml version="1.0" encoding="UTF-8"?>
<!-- Names the jars of Strimzi's login handler. Nothing is built from it. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>gracchus</groupId>
  <artifactId>strimzi-login</artifactId>
  <version>0</version>
  <packaging>pom</packaging>

  <dependencies>
    <dependency>
      <groupId>io.strimzi</groupId>
      <artifactId>kafka-oauth-client</artifactId>
      <version>0.17.1</version>
    </dependency>
  </dependencies>
</project>
