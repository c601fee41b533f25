<?xml version="1.0" encoding="utf-8" standalone="no"?>
<VvExtDataExportXml Version="2.7.0.0">
  <DataModel Name="PUMP_CTRL_TOP" Barcode="26120108344000000031">
    <Inspection MachineName="AOI-2" InspectionStart="2026-12-01 08:34:40" InspectionAborted="False" />
    <Classification IsClassified="True" ClassificationOperator="mkim" ClassificationScrapped="False" />
    <Object Class="Panel" Name="Panel">
      <Status><Overall IsFailed="True" /><Inspection IsInspected="True" IsInspectionFailed="True" /><Classification IsClassified="True" IsClassificationFailed="True" ClassificationText="" /></Status>
      <Object Class="Board" Name="Board1" Barcode="PC2648000117">
        <Status><Overall IsFailed="False" /><Inspection IsInspected="True" IsInspectionFailed="True" /><Classification IsClassified="True" IsClassificationFailed="False" ClassificationText="" /></Status>
        <Object Class="Comp" Name="R14" Type="R0402">
          <Geometry><Position X="42100" Y="-18753" Z="400" /></Geometry>
          <Status><Overall IsFailed="False" /><Inspection IsInspected="True" IsInspectionFailed="True" /><Classification IsClassified="True" IsClassificationFailed="False" ClassificationText="" /></Status>
          <Features>
            <Feature Name="Displacement">
              <Status><Overall IsFailed="False" /><Inspection IsInspected="True" IsInspectionFailed="True" /><Classification IsClassified="True" IsClassificationFailed="False" ClassificationText="False call" /></Status>
              <Values>
                <Value Name="DisplacementX" Value="214.3" Unit="µm" Threshold="Template=Atom.Classification.EnhancedEllipse2D÷RadiusX=200.1÷RadiusY=150÷CompareMode=0;inside÷CenterX=0.2÷CenterY=0" />
                <Value Name="DisplacementY" Value="-8.7" Unit="µm" Threshold="Template=Atom.Classification.EnhancedEllipse2D÷RadiusX=200.1÷RadiusY=150÷CompareMode=0;inside÷CenterX=0.2÷CenterY=0" />
                <Value Name="Rotation" Value="1.25" Unit="°" Threshold="Template=Atom.Classification.Enhanced1D÷Threshold=8÷CompareMode=2;absolute value less" />
                <Value Name="DispVec" Value="" Unit="" />
              </Values>
            </Feature>
          </Features>
        </Object>
        <Object Class="Comp" Name="C7" Type="C0603">
          <Status><Overall IsFailed="False" /><Inspection IsInspected="True" IsInspectionFailed="False" /><Classification IsClassified="False" IsClassificationFailed="False" ClassificationText="" /></Status>
          <Features>
            <Feature Name="Height">
              <Status><Overall IsFailed="False" /><Inspection IsInspected="True" IsInspectionFailed="False" /><Classification IsClassified="False" IsClassificationFailed="False" ClassificationText="" /></Status>
              <Values>
                <Value Name="Height" Value="104.2" Unit="%" Threshold="Template=Atom.Classification.Enhanced1DWith2Thresholds÷ThresholdLow=60÷ThresholdUpper=140÷CompareMode=0;between the thresholds" />
                <Value Name="TiltY" Value="11" Unit="µm" Threshold="Template=Atom.Classification.EnhancedRectangle2D÷ThresholdRectCenterX=0÷ThresholdRectCenterY=0÷ThresholdRectWidth=240÷ThresholdRectHeight=180÷CompareMode=0;inside" />
                <Value Name="EuclideanLength" Value="1.5" Unit="%" />
              </Values>
            </Feature>
          </Features>
        </Object>
      </Object>
      <Object Class="Board" Name="Board2">
        <Status><Overall IsFailed="True" /><Inspection IsInspected="True" IsInspectionFailed="True" /><Classification IsClassified="True" IsClassificationFailed="True" ClassificationText="" /></Status>
        <Object Class="Comp" Name="U9" Type="QFN24">
          <Status><Overall IsFailed="True" /><Inspection IsInspected="True" IsInspectionFailed="True" /><Classification IsClassified="True" IsClassificationFailed="True" ClassificationText="" /></Status>
          <Object Class="Pin" Name="Pin7">
            <Status><Overall IsFailed="True" /><Inspection IsInspected="True" IsInspectionFailed="True" /><Classification IsClassified="True" IsClassificationFailed="True" ClassificationText="" /></Status>
            <Features>
              <Feature Name="Pin.Bridge">
                <Status><Overall IsFailed="True" /><Inspection IsInspected="True" IsInspectionFailed="True" /><Classification IsClassified="True" IsClassificationFailed="True" ClassificationText="Lötbrücke" /></Status>
                <Values><Value Name="Value" Value="1" Unit="" Threshold="Template=Atom.Classification.Enhanced1D÷Threshold=5.5÷CompareMode=3;absolute value greater" /></Values>
              </Feature>
              <Feature Name="Pin.Solder">
                <Status><Overall IsFailed="False" /><Inspection IsInspected="True" IsInspectionFailed="False" /><Classification IsClassified="False" IsClassificationFailed="False" ClassificationText="" /></Status>
                <Values><Value Name="Value" Value="31" Unit="" Threshold="Template=Atom.Classification.Enhanced1D÷Threshold=90÷CompareMode=0;less" /></Values>
              </Feature>
            </Features>
          </Object>
        </Object>
      </Object>
    </Object>
  </DataModel>
</VvExtDataExportXml>
